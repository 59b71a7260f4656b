// A number with twice a double's precision and an exponent of its own, for joining partial results
// without rounding that shows, overflow or underflow. It costs FP64: keep it out of inner loops.
#pragma once

#include "kernels/common/pair.hpp"

namespace jetsum {

// value * 2^exponent. The value is normalized, and either below 2^900 in magnitude or not finite.
struct Wide {
    Pair<f64> value;
    i32 exponent;
};

// An infinite or NaN high part stands for itself, whatever the arithmetic left in the low one.
template <typename T>
JETSUM_INLINE Wide to_wide(Pair<T> pair, int exponent) {
    if (!is_finite(pair.high)) {
        return {{f64(pair.high), 0}, 0};
    }
    return {exact_sum(f64(pair.high), f64(pair.low)), exponent};
}

JETSUM_INLINE bool is_ordinary(const Wide &number) {
    return number.value.high != 0 && is_finite(number.value.high);
}

JETSUM_INLINE Wide with_exponent(const Wide &number, int exponent) {
    const int shift = number.exponent - exponent;
    return {{scaled(number.value.high, shift), scaled(number.value.low, shift)}, exponent};
}

// The same number, with its value between 1 and 2 in magnitude if it is ordinary.
JETSUM_INLINE Wide near_one(const Wide &number) {
    return is_ordinary(number) ? with_exponent(number, number.exponent + exponent_of(number.value.high)) : number;
}

JETSUM_INLINE void match_exponents(Wide &a, Wide &b) {
    if (a.exponent != b.exponent) {
        constexpr int lowest = -100000;
        const int a_size = is_ordinary(a) ? a.exponent + exponent_of(a.value.high) : lowest;
        const int b_size = is_ordinary(b) ? b.exponent + exponent_of(b.value.high) : lowest;
        const int exponent = larger(a_size, b_size) == lowest ? 0 : larger(a_size, b_size);
        a = with_exponent(a, exponent);
        b = with_exponent(b, exponent);
    }
}

JETSUM_INLINE Wide operator+(Wide a, Wide b) {
    match_exponents(a, b);
    return to_wide(a.value + b.value, a.exponent);
}

// These two are good only to a double's precision, and far quicker.

// For terms that do not cancel.
JETSUM_INLINE Wide rough_sum(Wide a, Wide b) {
    match_exponents(a, b);
    return {{a.value.high + b.value.high, 0}, a.exponent};
}

// Of a * a_factor and b * b_factor, however nearly they cancel. Factors are whole numbers of modest size.
JETSUM_INLINE Wide rough_difference(Wide a, f64 a_factor, Wide b, f64 b_factor) {
    match_exponents(a, b);
    const Pair<f64> left = exact_product(a.value.high, a_factor);
    const Pair<f64> right = exact_product(b.value.high, b_factor);
    const f64 low = fused(a.value.low, a_factor, left.low) - fused(b.value.low, b_factor, right.low);
    return {{(left.high - right.high) + low, 0}, a.exponent};
}

// For a factor of modest size, such as a count.
JETSUM_INLINE Wide operator*(const Wide &number, f64 factor) {
    const Pair<f64> product = exact_product(number.value.high, factor);
    return to_wide(Pair<f64>{product.high, fused(number.value.low, factor, product.low)}, number.exponent);
}

JETSUM_INLINE Wide operator/(const Wide &number, f64 divisor) {
    const Wide dividend = near_one(number);
    const f64 quotient = dividend.value.high / divisor;
    const f64 remainder = fused(-quotient, divisor, dividend.value.high) + dividend.value.low;
    return to_wide(Pair<f64>{quotient, remainder / divisor}, dividend.exponent);
}

JETSUM_INLINE f64 to_double(const Wide &number) {
    return canonical(scaled(number.value.high, number.exponent));
}

} // namespace jetsum
