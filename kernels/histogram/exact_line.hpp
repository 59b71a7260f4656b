// The bin of a 16-bit key, from two 16-bit multiplications. A TX2 has the time for little more on two bytes.
//
// That is precise enough for nearly all even bins. The host tries it on both sides of every threshold, and it is used
// only if it is never wrong.
#pragma once

#include "kernels/common/portable.hpp"

namespace jetsum {

struct ExactLine {
    static constexpr u32 fraction_bits = 16; // of a position; the slope has twice as many

    u32 exists;
    u32 offset; // it wraps, so that the keys under the first bin are beyond `top` too
    u32 top;    // the last position in a bin; only a key on the last edge is in a bin and beyond it
    u16 slope_high;
    u16 slope_low;

    JETSUM_INLINE u32 rise(u16 key) const { return u32(key) * slope_high + (u32(key) * slope_low >> fraction_bits); }
    JETSUM_INLINE u32 position(u16 key) const { return rise(key) + offset; }
};

} // namespace jetsum
