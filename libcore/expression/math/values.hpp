// Each math function is written once, as a template over a value type V. Lanes (lanes.hpp) computes on the CPU, and
// Traced (traced.hpp) writes down the same steps as PTX. Every step is exact or correctly rounded, so the bits agree.
//
//     V          floats: + - * /, comparisons, fused, sqrt, abs, floor, as_word; a constant converts to one
//     V::Word    unsigned integers of the same width: + - * & | ^ << >> < ==, as_float, look_up
//     V::Mask    what a comparison gives: & | !, and choose(mask, a, b)
//
// There is no `if`. V::when(mask, step) skips a step that no lane needs; V::rarely() is the same, for one that most
// data never need; and V::repeat(step) runs one until the mask that it returns holds nowhere. Only a variable() carries
// a value out of a step, by set(mask, value).
//
// Processors differ in the sign and payload of a NaN, so no result may depend on those.
#pragma once

#include "kernels/common/pair.hpp"

#include <limits>

namespace jetsum::math {

template <typename V>
using Word = typename V::Word;
template <typename V>
using Mask = typename V::Mask;

template <typename V>
constexpr bool is_f32 = sizeof(typename V::Scalar) == sizeof(f32);

// The first for f32, and the second for f64.
template <typename V, typename Single, typename Double>
constexpr const auto &by_type(const Single &for_f32, const Double &for_f64) {
    if constexpr (is_f32<V>) {
        return for_f32;
    } else {
        return for_f64;
    }
}

template <typename V>
constexpr int word_bits = is_f32<V> ? 32 : 64;
template <typename V>
constexpr int fraction_bits = FloatTraits<typename V::Scalar>::fraction_bits;
template <typename V>
constexpr u64 fraction_mask = (u64(1) << fraction_bits<V>)-1;
template <typename V>
constexpr int exponent_bias = FloatTraits<typename V::Scalar>::max_exponent;
template <typename V>
constexpr u64 sign_bit = u64(1) << (word_bits<V> - 1);
template <typename V>
constexpr f64 least_normal = std::numeric_limits<typename V::Scalar>::min();

// From here up, every float is a whole number.
template <typename V>
constexpr f64 all_whole = f64(u64(1) << fraction_bits<V>);

// Adding it rounds to a whole number, which is then in the sum's lowest bits.
template <typename V>
constexpr f64 rounder = 1.5 * all_whole<V>;

constexpr f64 infinite = std::numeric_limits<f64>::infinity();
constexpr f64 undefined = std::numeric_limits<f64>::quiet_NaN();

// choose(mask, compute(), otherwise), but at little cost where the mask does not hold.
template <typename V, typename Compute>
V unless(Mask<V> mask, V otherwise, const Compute &compute) {
    V value = otherwise.variable();
    V::when(mask, [&] { value.set(mask, compute()); });
    return value;
}

template <typename V>
V one_if(Mask<V> mask) {
    return choose(mask, V(1), V(0));
}

template <typename V>
Mask<V> is_nan(V x) {
    return x != x; // NOLINT(misc-redundant-expression)
}

// Negates x if `sign` has its sign bit set.
template <typename V>
V times_sign(V x, V sign) {
    return as_float(as_word(x) ^ (as_word(sign) & sign_bit<V>));
}

// These keep a NaN.
template <typename V>
V at_most(V x, f64 limit) {
    return choose(x > limit, V(limit), x);
}

template <typename V>
V at_least(V x, f64 limit) {
    return choose(x < limit, V(limit), x);
}

template <typename V>
V max(V a, V b) {
    return choose((a > b) | is_nan(a), a, b);
}

// For a word below all_whole.
template <typename V>
V whole_number(Word<V> word) {
    return as_float(word | as_word(V(all_whole<V>))) - all_whole<V>;
}

} // namespace jetsum::math
