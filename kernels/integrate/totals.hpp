// The weights of the fixed rules, and the way from partial sums to integrals.
#pragma once

#include "kernels/common/view.hpp"
#include "kernels/integrate/tuning.hpp"
#include "kernels/reduce/float_sum.hpp"

namespace jetsum {

// Weights are whole numbers, to be divided by divisor(). Those inside are powers of two, so they cost no rounding.
struct FixedRule {
    u32 is_simpson;

    JETSUM_INLINE i32 divisor() const { return is_simpson != 0 ? 12 : 2; }
    JETSUM_INLINE i32 end_weight() const { return is_simpson != 0 ? 4 : 1; }
    JETSUM_INLINE i32 inner_weight(i64 index) const { return is_simpson == 0 ? 2 : index % 2 != 0 ? 16 : 8; }

    // Of `count` samples: two or more, or three for Simpson's rule. There, an interval left over at the end is taken
    // from the parabola through the last three, which adds -1, 8 and 5 to their weights.
    JETSUM_INLINE i32 weight(i64 index, i64 count) const {
        const i64 after = count - 1 - index;
        if (is_simpson != 0 && count % 2 == 0 && after < 3) {
            return after == 0 ? 5 : after == 1 ? 12 : 15;
        }
        return index == 0 || after == 0 ? end_weight() : inner_weight(index);
    }
};

template <typename T>
JETSUM_INLINE Pair<T> times_power_of_two(Pair<T> pair, T factor) {
    return {pair.high * factor, pair.low * factor};
}

// What turns a weighted sum into an integral: factor * 2^exponent / divisor.
struct IntegralScale {
    f64 factor;
    f64 divisor;
    i32 exponent;
    i32 unused;

    static JETSUM_INLINE IntegralScale of(f64 length, f64 parts) {
        const int size = length == 0 ? 0 : exponent_of(length);
        return {scaled(length, -size), parts, size, 0};
    }

    JETSUM_INLINE f64 apply(Wide sum) const {
        sum.exponent += exponent;
        return is_finite(sum.value.high) ? to_double(sum * factor / divisor) : canonical(sum.value.high * factor);
    }
};

JETSUM_INLINE Wide merge(const Wide &earlier, const Wide &later) {
    return earlier + later;
}

// One level of the tree over each row's partial sums. The last level, with one group to a row, writes the integrals.
struct IntegralJoinArguments {
    View values; // f32 or f64, one for each row
    IntegralScale scale;
    const void *records; // SumRecords, or else null and the next
    const Wide *partials;
    Wide *joined;
    Wide *carry; // if not null, one row's sum so far, which is brought up to date
    u64 per_row;
    u64 first_group; // counted through all the rows
    u32 groups;
    u32 width; // of a group: a power of two
};

} // namespace jetsum
