// Logarithms, and the powers and inverse hyperbolic functions that are made from them.
#pragma once

#include "libcore/expression/math/exponential.hpp"

namespace jetsum::math {

// A positive, finite number as (1 + excess) * 2^doublings, with the first factor between sqrt(1/2) and sqrt(2).
template <typename V>
struct Factored {
    V doublings;
    V excess;

    static Factored of(V x) {
        const Mask<V> is_subnormal = x < least_normal<V>;
        const Word<V> least = as_word(V(0.7071067811865476));
        const Word<V> moved = as_word(choose(is_subnormal, x * all_whole<V>, x)) + (as_word(V(1)) - least);
        const V offset = choose(is_subnormal, V(exponent_bias<V> + fraction_bits<V>), V(exponent_bias<V>));
        return {whole_number<V>(moved >> fraction_bits<V>) - offset, as_float((moved & fraction_mask<V>)+least) - 1};
    }

    // From log(1 + excess). The first part of log(2) is short enough for its product to be exact.
    Pair<V> logarithm(Pair<V> of_fraction) const {
        const f64 leading = is_f32<V> ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1;
        const Pair<V> sum = ordered_sum(doublings * leading, of_fraction.high);
        return {sum.high, sum.low + fused(doublings, V(log_of_2.high - leading + log_of_2.low), of_fraction.low)};
    }

    // Good to a fraction of an ulp. Its low part is not small.
    Pair<V> logarithm() const {
        if constexpr (is_f32<V>) {
            return logarithm({excess, excess * excess * polynomial(excess, log_f32)});
        } else {
            const V ratio = excess / (2 + excess); // log(1 + excess) is 2 atanh(ratio)
            const V square = ratio * ratio;
            return logarithm({excess, ratio * fused(square + square, polynomial(square, atanh_f64), -excess)});
        }
    }

    // Good to some ten bits more, which a power can magnify into its last place.
    Pair<V> precise_logarithm() const {
        const Pair<V> ratio = tightened(quotient({excess, 0}, ordered_sum(V(2), excess)));
        const Pair<V> square = tightened(times(ratio, ratio));
        const V rest = square.high * polynomial(square.high, by_type<V>(atanh_rest_f32, atanh_rest_f64));
        const Pair<V> half = ratio + times(times(square, ratio), pair_of<V>(third) + rest);
        return tightened(logarithm(exactly_times(half, V(2))));
    }
};

// `value`, unless x is zero, negative, infinite or NaN.
template <typename V>
V settled_logarithm(V x, V value) {
    return unless(!((x > 0) & (x < infinite)), value,
                  [&] { return choose(x == 0, V(-infinite), choose(x < 0, V(undefined), x)); });
}

template <typename V>
V log(V x) {
    return settled_logarithm(x, rounded(Factored<V>::of(x).logarithm()));
}

// It is exact at the powers of the base.
template <typename V>
V log_times(V x, Pair<f64> factor) {
    return settled_logarithm(x, rounded(times(tightened(Factored<V>::of(x).logarithm()), pair_of<V>(factor))));
}

// log(x * 2^doublings)
template <typename V>
V log_of_pair(Pair<V> x, V doublings) {
    Factored<V> parts = Factored<V>::of(x.high);
    parts.doublings = parts.doublings + doublings;
    const Pair<V> logarithm = parts.logarithm();
    return settled_logarithm(x.high, logarithm.high + (logarithm.low + x.low / x.high));
}

template <typename V>
V log1p(V x) {
    return choose(x == 0, x, log_of_pair(exact_sum(V(1), x), V(0)));
}

// Below it, x^2 is lost beside 1; and above its inverse, 1 is lost beside x^2.
template <typename V>
constexpr f64 negligible_root = is_f32<V> ? 0x1p-13 : 0x1p-28;

// log(x + sqrt(x^2 + addend))
template <typename V>
V log_with_root(V x, f64 addend) {
    const Mask<V> is_huge = x > 1 / negligible_root<V>;
    const Pair<V> sum = root(normalized(exact_product(x, x) + V(addend))) + x;
    return log_of_pair(choose(is_huge, Pair<V>{x, 0}, sum), one_if<V>(is_huge));
}

template <typename V>
V asinh(V x) {
    return choose(abs(x) < negligible_root<V>, x, times_sign(log_with_root(abs(x), 1), x));
}

template <typename V>
V acosh(V x) {
    return choose(x < 1, V(undefined), log_with_root(x, -1));
}

template <typename V>
V atanh(V x) {
    const V size = abs(x);
    const V value = 0.5 * log_of_pair(quotient(ordered_sum(V(1), size), ordered_sum(V(1), -size)), V(0));
    return choose(size < negligible_root<V>, x, times_sign(value, x));
}

template <typename V>
V cbrt(V x) {
    const V size = abs(x);
    const V value = Exponential<V>::of(times(tightened(Factored<V>::of(size).logarithm()), pair_of<V>(third))).value();
    return choose((size > 0) & (size < infinite), times_sign(value, x), x);
}

// The special cases are C's.
template <typename V>
V pow(V base, V exponent) {
    const V size = abs(base);
    Pair<V> logarithm = Factored<V>::of(size).precise_logarithm();
    logarithm.high = settled_logarithm(size, logarithm.high);
    V value = Exponential<V>::of_any(times(logarithm, exponent)).value();
    value = unless(base <= 0, value, [&] {
        const Mask<V> is_whole = floor(exponent) == exponent;
        const V of_size = choose((size == 1) & is_whole, V(1), value);
        const V with_sign =
            choose(is_whole & (2 * floor(0.5 * exponent) != exponent), times_sign(of_size, base), of_size);
        return choose(is_whole | (size == 0) | (size == infinite), with_sign, V(undefined));
    });
    return choose((base == 1) | (exponent == 0), V(1), value);
}

} // namespace jetsum::math
