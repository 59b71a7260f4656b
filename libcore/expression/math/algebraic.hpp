// The functions that need no polynomial.
#pragma once

#include "libcore/expression/math/values.hpp"

namespace jetsum::math {

template <typename V>
V min(V a, V b) {
    return choose((a < b) | is_nan(a), a, b);
}

template <typename V>
V sign(V x) {
    return choose(x > 0, V(1), choose(x < 0, V(-1), abs(x)));
}

// Halves go to the even neighbour.
template <typename V>
V round(V x) {
    return choose(abs(x) < all_whole<V>, times_sign(abs(x) + all_whole<V> - all_whole<V>, x), x);
}

// The exact remainder, by long division with nearly a float's worth of bits in each step. It is then moved to the
// divisor's side of zero, as NumPy's is.
template <typename V>
V mod(V dividend, V divisor) {
    const V size = abs(divisor);
    const Word<V> digits = as_word(choose(size < least_normal<V>, size * all_whole<V>, size)) & fraction_mask<V>;
    V rest = choose((abs(dividend) < infinite) & (size > 0), abs(dividend), V(undefined)).variable();
    V::repeat([&] {
        const V level = as_float((as_word(rest) & ~fraction_mask<V>) | digits) * (8 / all_whole<V>);
        const V step =
            choose((rest < least_normal<V>) | (level < size), size, level); // the divisor times a power of two
        const V left = fused(-floor(rest / step), step, rest);
        rest.set(rest >= size, choose(left < 0, left + step, left));
        return rest >= size;
    });
    const Mask<V> is_opposite = times_sign(dividend, divisor) < 0;
    return times_sign(choose(is_opposite & (rest > 0), size - rest, abs(rest)), divisor);
}

// An infinity outweighs a NaN, as in C.
template <typename V>
V hypot(V a, V b) {
    constexpr f64 limit = is_f32<V> ? 0x1p45 : 0x1p400;
    constexpr f64 shift = is_f32<V> ? 0x1p90 : 0x1p600;
    const V large = max(abs(a), abs(b));
    const V factor = choose(large > limit, V(1 / shift), choose(large < 1 / limit, V(shift), V(1)));
    const V inverse = choose(large > limit, V(shift), choose(large < 1 / limit, V(1 / shift), V(1)));
    const V first = large * factor;
    const V second = min(abs(a), abs(b)) * factor;
    return choose((abs(a) == infinite) | (abs(b) == infinite), V(infinite),
                  sqrt(fused(first, first, second * second)) * inverse);
}

// The straight line between a table's two nearest points. `table` holds `count` x and then as many y, as words.
template <typename V>
V interpolate(const typename V::Unsigned *table, u32 count, V x) {
    const auto entry = [&](Word<V> index) { return as_float(look_up(table, 2 * count, index)); };
    Word<V> index = 0;
    for (u32 left = count - 1; left > 1; left -= left / 2) {
        const Word<V> further = index + left / 2;
        index = as_word(choose(entry(further) <= x, as_float(further), as_float(index)));
    }
    const Word<V> next = index + (count > 1 ? 1 : 0);
    const V low = entry(index);
    const V high = entry(next);
    const V start = entry(index + count);
    const V end = entry(next + count);
    return choose(x >= high, end, choose(x <= low, start, fused((x - low) / (high - low), end - start, start)));
}

} // namespace jetsum::math
