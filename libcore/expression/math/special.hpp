// The error, gamma and Bessel functions.
#pragma once

#include "libcore/expression/math/logarithm.hpp"
#include "libcore/expression/math/trigonometry.hpp"

namespace jetsum::math {

// Up to 1.
template <typename V>
V erf_of_small(V x) {
    return fused(x, polynomial(x * x, by_type<V>(erf_f32, erf_f64)), x);
}

// From 1/2.
template <typename V>
V erfc_of_large(V x) {
    x = at_most(x, is_f32<V> ? 11 : 28); // there it has underflowed
    const V excess = polynomial((x - 3) / (x + 3), by_type<V>(erfc_f32, erfc_f64));
    const Exponential<V> bell = Exponential<V>::of(exact_product(x, -x));
    const V fraction = bell.fraction();
    return bell.scale(rounded(quotient(ordered_sum(fraction, fraction * excess), ordered_sum(x + x, V(1)))));
}

template <typename V>
V erf(V x) {
    return unless(abs(x) > 1, erf_of_small(x), [&] { return times_sign(1 - erfc_of_large(abs(x)), x); });
}

template <typename V>
V erfc(V x) {
    return unless(abs(x) > 0.5, 1 - erf_of_small(x), [&] {
        const V tail = erfc_of_large(abs(x));
        return choose(x < 0, 2 - tail, tail);
    });
}

// The rest are for f64 alone.

template <typename V>
Pair<V> precise_log(Pair<V> x) {
    const Pair<V> logarithm = Factored<V>::of(x.high).precise_logarithm();
    return {logarithm.high, logarithm.low + x.low / x.high};
}

// |sin(pi x)| / pi
template <typename V>
Pair<V> reflection_factor(V size) {
    const V fraction = size - floor(size);
    const V shifted = fused(fraction, V(2), V(rounder<V>));
    const V rest = abs(fused(shifted - rounder<V>, V(-0.5), fraction));
    const Angle<V> angle = {shifted, times(pair_of<V>(pi), rest)};
    const Pair<V> factor = quotient(tightened(choose(angle.is_even(), angle.sine(), angle.cosine())), pair_of<V>(pi));
    return choose(size < 0x1p-40, Pair<V>{size, 0}, factor);
}

// log |gamma(x)|, from Stirling's formula at |x| + n, where n is at least 1 and takes it to 10 or more. It is infinite
// at the poles and where it overflows.
template <typename V>
Pair<V> precise_lgamma(V x) {
    const V size = abs(x);
    V steps = V(1).variable();
    Pair<V> product = {V(1).variable(), V(0).variable()}; // (size + 1) (size + 2) ... (size + n - 1)
    V::repeat([&] {
        const Mask<V> is_low = size + steps < 10;
        const Pair<V> longer = times(product, exact_sum(size, steps));
        product.high.set(is_low, longer.high);
        product.low.set(is_low, longer.low);
        steps.set(is_low, steps + 1);
        return is_low;
    });
    const Pair<V> raised = exact_sum(size, steps);
    const V inverse = 1 / raised.high;
    const Pair<V> stirling = times(raised + V(-0.5), precise_log(raised) + V(-1)) + pair_of<V>(stirling_constant) +
                             inverse * polynomial(inverse * inverse, stirling_f64);
    const Pair<V> of_next = stirling + -precise_log(product); // log gamma(size + 1)
    const Pair<V> divisor = choose(x < 0, reflection_factor(size), Pair<V>{size, 0});
    const Pair<V> sum = normalized(choose(x < 0, -of_next, of_next) + -precise_log(divisor));
    return {choose(is_nan(x), x, choose(is_nan(sum.high) | (divisor.high == 0), V(infinite), sum.high)), sum.low};
}

template <typename V>
V lgamma(V x) {
    const V value = precise_lgamma(x).high;
    const V near_one =
        unless(abs(x - 1) < 0.125, value, [&] { return fused(x - 1, polynomial(x - 1, lgamma_near_1_f64), V(0)); });
    return unless(abs(x - 2) < 0.125, near_one, [&] { return (x - 2) * polynomial(x - 2, lgamma_near_2_f64); });
}

template <typename V>
V gamma(V x) {
    const V size = Exponential<V>::of_any(precise_lgamma(x)).value();
    const V whole = floor(x);
    const V of_negative = choose(whole == x, V(undefined), choose(2 * floor(0.5 * whole) == whole, size, -size));
    return choose(x < 0, of_negative, times_sign(size, x));
}

// Of the first kind, and of order 0 or 1.
template <int order, typename V>
V bessel(V x) {
    const V size = abs(x);
    const V square = x * x;
    const V offset = fused(square, V(0.25), V(-1));
    const V near = order == 0 ? fused(square, polynomial(offset, j0_near_f64), V(1))
                              : size * fused(square, polynomial(offset, j1_near_f64), V(0.5));
    const V value = unless(size > 3, near, [&] {
        const Angle<V> angle = Angle<V>::of(size, true).less_an_eighth();
        const V of_sine = rounded(angle.sine());
        const V of_cosine = rounded(angle.cosine());
        const V inverse = 1 / size;
        const V place = fused(inverse, V(6), V(-1));
        const V p = order == 0 ? polynomial(place, j0_p_f64) : polynomial(place, j1_p_f64);
        const V q = inverse * (order == 0 ? polynomial(place, j0_q_f64) : polynomial(place, j1_q_f64));
        const V wave =
            fused(p, angle.wave(5 - order, of_sine, of_cosine), -q * angle.wave(4 - order, of_sine, of_cosine));
        return choose(size == infinite, V(0), wave * 0.7978845608028654 / sqrt(size)); // sqrt(2 / pi)
    });
    return order == 0 ? value : times_sign(value, x);
}

} // namespace jetsum::math
