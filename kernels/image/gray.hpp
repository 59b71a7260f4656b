// Colour to gray: what both back ends share.
#pragma once

#include "kernels/image/image.hpp"

namespace jetsum {

// Of a pixel's first three bytes, in thousandths.
struct GrayWeights {
    u16 first;
    u16 second;
    u16 third;
};

constexpr GrayWeights rgb_weights = {299, 587, 114};
constexpr GrayWeights bgr_weights = {114, 587, 299};

// Every factor has 16 bits, which is what the boards' GPUs multiply in one instruction. The sum is divided by 8, and
// then by 125: the reciprocal is close enough for anything under 59000.
JETSUM_INLINE u8 gray_value(const GrayWeights &weights, u8 first, u8 second, u8 third) {
    constexpr u32 reciprocal = divide_rounding_up(1U << 22, 125U);
    const u32 sum = u32(first) * weights.first + u32(second) * weights.second + u32(third) * weights.third + 500;
    return u8(u16(sum / 8) * reciprocal >> 22);
}

struct GrayArguments {
    View image;
    View gray;
    GrayWeights weights;

    JETSUM_INLINE u32 height() const { return u32(gray.rows()); }
    JETSUM_INLINE u32 width() const { return u32(gray.columns()); }
};

constexpr u32 gray_group = 16;                   // the fewest pixels that are whole packets in every format
constexpr u32 gray_tile_width = 32 * gray_group; // a tile is part of one row

void gray_on_cpu(const GrayArguments &arguments);

} // namespace jetsum
