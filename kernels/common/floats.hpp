// Floating-point helpers that give the same bits on every processor. Where a parameter is called V it is a
// scalar, or on the CPU one of the vector types of simd.hpp.
#pragma once

#include "kernels/common/portable.hpp"

namespace jetsum {

// Bits is the signed integer of the same width, lane for lane.
template <typename V>
struct FloatTraits;

template <>
struct FloatTraits<f32> {
    using Scalar = f32;
    using Bits = i32;
    static constexpr int fraction_bits = 23;
    static constexpr int max_exponent = 127;
    static constexpr i32 magnitude_mask = 0x7fffffff;
    static constexpr i32 infinity_bits = 0x7f800000;
};

template <>
struct FloatTraits<f64> {
    using Scalar = f64;
    using Bits = i64;
    static constexpr int fraction_bits = 52;
    static constexpr int max_exponent = 1023;
    static constexpr i64 magnitude_mask = 0x7fffffffffffffff;
    static constexpr i64 infinity_bits = 0x7ff0000000000000;
};

template <typename V>
using ScalarOf = typename FloatTraits<V>::Scalar;
template <typename V>
using BitsOf = typename FloatTraits<V>::Bits;

// a * b + c, rounded once.
JETSUM_INLINE f32 fused(f32 a, f32 b, f32 c) {
#if defined(__NVCC__)
    return fmaf(a, b, c);
#else
    return __builtin_fmaf(a, b, c);
#endif
}

JETSUM_INLINE f64 fused(f64 a, f64 b, f64 c) {
#if defined(__NVCC__)
    return fma(a, b, c);
#else
    return __builtin_fma(a, b, c);
#endif
}

// Correctly rounded.
JETSUM_INLINE f32 square_root(f32 x) {
#if defined(__NVCC__)
    return sqrtf(x);
#else
    return __builtin_sqrtf(x);
#endif
}

JETSUM_INLINE f64 square_root(f64 x) {
#if defined(__NVCC__)
    return sqrt(x);
#else
    return __builtin_sqrt(x);
#endif
}

// A scalar in every lane. Subtracting zero, unlike adding it, keeps the sign of -0.
template <typename V, typename Scalar>
JETSUM_INLINE V broadcast(Scalar value) {
    return value - V{};
}

// The bits of |x|, which order as the magnitudes do, with NaNs on top.
template <typename V>
JETSUM_INLINE BitsOf<V> magnitude_bits(V x) {
    return bit_cast<BitsOf<V>>(x) & FloatTraits<ScalarOf<V>>::magnitude_mask;
}

template <typename V>
JETSUM_INLINE V magnitude(V x) {
    return bit_cast<V>(magnitude_bits(x));
}

// A bool, or a mask of lanes.
template <typename V>
JETSUM_INLINE auto is_number(V x) -> decltype(x == x) { // NOLINT(misc-redundant-expression)
    return x == x;                                      // NOLINT(misc-redundant-expression)
}

template <typename T>
JETSUM_INLINE bool is_finite(T x) {
    return magnitude_bits(x) < FloatTraits<T>::infinity_bits;
}

template <typename T>
JETSUM_INLINE T infinity() {
    return bit_cast<T>(BitsOf<T>(FloatTraits<T>::infinity_bits));
}

// The one NaN that results hold: processors disagree on the sign and payload of those they make.
template <typename T>
JETSUM_INLINE T canonical_nan() {
    return bit_cast<T>(FloatTraits<T>::infinity_bits | BitsOf<T>(1) << (FloatTraits<T>::fraction_bits - 1));
}

template <typename V>
JETSUM_INLINE V canonical(V x) {
    return is_number(x) ? x : broadcast<V>(canonical_nan<ScalarOf<V>>());
}

// Turns a float's bits into an integer that orders as the float does, with -0 below +0 and NaNs beyond
// the infinities; and back again.
template <typename V>
JETSUM_INLINE BitsOf<V> toggle_order(BitsOf<V> bits) {
    using Scalar = ScalarOf<V>;
    return bits ^ (shifted_down(bits, 8 * sizeof(Scalar) - 1) & FloatTraits<Scalar>::magnitude_mask);
}

// For exponents of normal numbers.
template <typename T>
JETSUM_INLINE T power_of_two(int exponent) {
    return bit_cast<T>(BitsOf<T>(exponent + FloatTraits<T>::max_exponent) << FloatTraits<T>::fraction_bits);
}

// x * 2^exponent, for any exponent.
template <typename T>
JETSUM_INLINE T scaled(T x, int exponent) {
    // Three steps span the type's whole range. The smallest goes first, so that a subnormal result is rounded once.
    constexpr int step = FloatTraits<T>::max_exponent - 1;
    const int last = smaller(larger(exponent, -step), step);
    const int second = smaller(larger(exponent - last, -step), step);
    const int first = smaller(larger(exponent - last - second, -step), step);
    return x * power_of_two<T>(first) * power_of_two<T>(second) * power_of_two<T>(last);
}

// floor(log2 |x|), for finite x other than zero.
template <typename T>
JETSUM_INLINE int exponent_of(T x) {
    constexpr int fraction_bits = FloatTraits<T>::fraction_bits;
    const int lift = magnitude_bits(x) >> fraction_bits == 0 ? fraction_bits : 0;
    return int(magnitude_bits(x * power_of_two<T>(lift)) >> fraction_bits) - FloatTraits<T>::max_exponent - lift;
}

} // namespace jetsum
