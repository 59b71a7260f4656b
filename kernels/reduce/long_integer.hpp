// Exact arithmetic on the totals of integers, with room for count * (sum of squares) and for the square of a sum.
#pragma once

#include "kernels/common/wide.hpp"
#include "kernels/reduce/integer_totals.hpp"

namespace jetsum {

constexpr u32 long_digits = 9;
using LongInteger = Digits<i64, long_digits>;

JETSUM_INLINE LongInteger negated(LongInteger number, bool if_so = true) {
    JETSUM_UNROLL
    for (u32 index = 0; index < long_digits; ++index) {
        number.digit[index] = if_so ? -number.digit[index] : number.digit[index];
    }
    return carried<long_digits>(number);
}

JETSUM_INLINE bool is_negative(const LongInteger &number) {
    return number.digit[long_digits - 1] < 0;
}

JETSUM_INLINE LongInteger absolute(const LongInteger &number) {
    return negated(number, is_negative(number));
}

// Of numbers that are not negative.
JETSUM_INLINE LongInteger product(const LongInteger &a, const LongInteger &b) {
    LongInteger result = {};
    JETSUM_UNROLL
    for (u32 i = 0; i + 1 < long_digits; ++i) {
        JETSUM_UNROLL
        for (u32 j = 0; i + j + 1 < long_digits; ++j) {
            const Digits<i64, 2> term = halves(u64(u32(a.digit[i])) * u32(b.digit[j]));
            result.digit[i + j] += term.digit[0];
            result.digit[i + j + 1] += term.digit[1];
        }
    }
    return carried<long_digits>(result);
}

JETSUM_INLINE Wide wide_of(const LongInteger &number) {
    const LongInteger size = absolute(number);
    Pair<f64> value = {0, 0};
    JETSUM_UNROLL
    for (u32 index = 0; index < long_digits; ++index) {
        value = value + f64(size.digit[index]) * power_of_two<f64>(32 * int(index));
    }
    return to_wide(is_negative(number) ? -value : value, 0);
}

JETSUM_INLINE u64 low_bits(const LongInteger &number) {
    return u64(number.digit[0]) | u64(number.digit[1]) << 32;
}

JETSUM_INLINE bool fits_64_bits(const LongInteger &number, bool is_signed) {
    const bool extends_sign = is_signed && i64(low_bits(number)) < 0;
    bool fits = number.digit[long_digits - 1] == (extends_sign ? -1 : 0);
    JETSUM_UNROLL
    for (u32 index = 2; index + 1 < long_digits; ++index) {
        fits = fits && number.digit[index] == (extends_sign ? 0xffffffff : 0);
    }
    return fits;
}

} // namespace jetsum
