// Polynomials, and arithmetic on pairs of floats: for the steps of a function that need more than its own precision.
#pragma once

#include "libcore/expression/math/coefficients.hpp"
#include "libcore/expression/math/values.hpp"

#include <utility>

namespace jetsum::math {

template <typename V, typename T, size_t... later>
V horner(V x, const T *coefficients, std::index_sequence<later...>) {
    V sum = coefficients[0];
    ((sum = fused(sum, x, V(coefficients[later + 1]))), ...);
    return sum;
}

template <typename V, typename T, size_t count>
V polynomial(V x, const T (&coefficients)[count]) {
    return horner(x, coefficients, std::make_index_sequence<count - 1>());
}

template <typename V>
Pair<V> pair_of(Pair<f64> constant, f64 factor = 1) {
    const f64 high = typename V::Scalar(constant.high);
    return {high * factor, (constant.high - high + constant.low) * factor};
}

template <typename V>
V rounded(Pair<V> pair) {
    return pair.high + pair.low;
}

template <typename V>
Pair<V> choose(Mask<V> mask, Pair<V> a, Pair<V> b) {
    return {choose(mask, a.high, b.high), choose(mask, a.low, b.low)};
}

// Dekker's sum, which is exact if a is zero or no smaller than b.
template <typename V>
Pair<V> ordered_sum(V a, V b) {
    const V sum = a + b;
    return {sum, (a - sum) + b};
}

// For a pair whose low part is not small, but still the smaller. Those below need theirs to be small.
template <typename V>
Pair<V> tightened(Pair<V> pair) {
    return ordered_sum(pair.high, pair.low);
}

// The factor is a power of two, or minus one.
template <typename V>
Pair<V> exactly_times(Pair<V> pair, V factor) {
    return {pair.high * factor, pair.low * factor};
}

template <typename V>
Pair<V> times(Pair<V> a, V b) {
    const Pair<V> product = exact_product(a.high, b);
    return {product.high, fused(a.low, b, product.low)};
}

template <typename V>
Pair<V> times(Pair<V> a, Pair<V> b) {
    const Pair<V> product = times(a, b.high);
    return {product.high, fused(a.high, b.low, product.low)};
}

template <typename V>
Pair<V> quotient(Pair<V> dividend, Pair<V> divisor) {
    const V inverse = 1 / divisor.high;
    const V high = dividend.high * inverse;
    const V remainder = fused(-high, divisor.low, fused(-high, divisor.high, dividend.high) + dividend.low);
    return {high, remainder * inverse};
}

template <typename V>
Pair<V> root(Pair<V> square) {
    const V high = sqrt(square.high);
    return {high, (fused(-high, high, square.high) + square.low) / at_least(high + high, least_normal<V>)};
}

} // namespace jetsum::math
