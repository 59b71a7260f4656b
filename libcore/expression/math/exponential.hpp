// e^x and its relatives. Each takes whole doublings out of x, and a polynomial does the rest.
#pragma once

#include "libcore/expression/math/precise.hpp"

namespace jetsum::math {

// 2^n, from n + rounder, if that is a normal number.
template <typename V>
V two_to_the(V shifted) {
    return as_float((as_word(shifted) + exponent_bias<V>) << fraction_bits<V>);
}

// (1 + excess) * 2^n
template <typename V>
struct Exponential {
    V shifted; // n + rounder
    Pair<V> excess;

    // e^(high + low) * 2^n, for a sum within log(2) / 2 of zero.
    static Exponential of_reduced(V shifted, V high, V low) {
        const V rest = high + low;
        return {shifted, {high, fused(rest * rest, polynomial(rest, by_type<V>(exp_f32, exp_f64)), low)}};
    }

    // e^x, for x within reach.
    static Exponential of(Pair<V> x) {
        const V shifted = fused(x.high, V(log2_of_e.high), V(rounder<V>));
        const V doublings = shifted - rounder<V>;
        const Pair<V> step = pair_of<V>(log_of_2, -1);
        return of_reduced(shifted, fused(doublings, step.high, x.high), fused(doublings, step.low, x.low));
    }

    // Any x beyond this overflows or underflows, and yet 2^(n/2) is a normal number.
    static constexpr f64 reach = is_f32<V> ? 150 : 1400;

    static V within_reach(V x) { return at_least(at_most(x, reach), -reach); }

    static Exponential of_any(Pair<V> x) {
        return of({within_reach(x.high), choose(abs(x.high) < reach, x.low, V(0))});
    }

    V fraction() const {
        const Pair<V> leading = ordered_sum(V(1), excess.high);
        return leading.high + (leading.low + excess.low);
    }

    // y * 2^n, in two steps of which only the last can round.
    V scale(V y) const {
        const V half = fused(shifted - rounder<V>, V(0.5), V(rounder<V>));
        return y * two_to_the(half) * two_to_the(shifted - half + rounder<V>);
    }

    V value() const { return scale(fraction()); }

    V half_value() const { return Exponential{shifted - 1, excess}.value(); }

    // For 2^n of modest size.
    Pair<V> less_one() const {
        const V power = two_to_the(shifted);
        const Pair<V> sum = exact_sum(power, V(-1)) + power * excess.high;
        return {sum.high, fused(power, excess.low, sum.low)};
    }
};

template <typename V>
V exp_of_modest(V x) {
    if constexpr (is_f32<V>) {
        const V shifted = fused(x, V(log2_of_e.high), V(rounder<V>));
        const V doublings = shifted - rounder<V>;
        const Pair<V> step = pair_of<V>(log_of_2, -1);
        const V rest = fused(doublings, step.low, fused(doublings, step.high, x));
        const V fraction = fused(fused(polynomial(rest, exp_short_f32), rest, V(1)), rest, V(1));
        return as_float(as_word(fraction) + (as_word(shifted) << fraction_bits<V>));
    } else {
        const Exponential<V> parts = Exponential<V>::of({x, 0});
        return parts.fraction() * two_to_the(parts.shifted);
    }
}

template <typename V>
V exp(V x) {
    V value = exp_of_modest(x).variable();
    const Mask<V> is_extreme = !(abs(x) <= (is_f32<V> ? 87 : 708));
    V::rarely(is_extreme, [&] { value.set(is_extreme, Exponential<V>::of_any({x, 0}).value()); });
    return value;
}

template <typename V>
V exp2(V x) {
    const f64 reach = 1.4 * Exponential<V>::reach;
    x = at_least(at_most(x, reach), -reach);
    const V shifted = x + rounder<V>;
    const Pair<V> rest = times(pair_of<V>(log_of_2), x - (shifted - rounder<V>));
    return Exponential<V>::of_reduced(shifted, rest.high, rest.low).value();
}

// Beyond it, e^x swamps 1, and 1 swamps e^-x.
constexpr f64 swamping_exponent = 40;

template <typename V>
Pair<V> precise_expm1(V x) {
    return tightened(Exponential<V>::of({x, 0}).less_one());
}

template <typename V>
V expm1(V x) {
    const V value = choose(x == 0, x, precise_expm1(at_least(x, -swamping_exponent)).high);
    return unless(x > swamping_exponent, value, [&] { return Exponential<V>::of_any({x, 0}).value(); });
}

template <typename V>
V half_exp(V size) {
    return Exponential<V>::of({at_most(size, Exponential<V>::reach), 0}).half_value();
}

template <typename V>
V sinh(V x) {
    const V size = abs(x);
    const Pair<V> grown = precise_expm1(size);
    const V value = 0.5 * rounded(grown + quotient(grown, grown + V(1)));
    return times_sign(unless(size > swamping_exponent, value, [&] { return half_exp(size); }), x);
}

template <typename V>
V cosh(V x) {
    const V half = half_exp(abs(x));
    return half + 0.25 / half;
}

template <typename V>
V tanh(V x) {
    const Pair<V> grown = precise_expm1(at_most(2 * abs(x), swamping_exponent));
    return times_sign(rounded(quotient(grown, grown + V(2))), x);
}

} // namespace jetsum::math
