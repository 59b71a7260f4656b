// Element types: u8 u16 f32
#include "kernels/common/cursor.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/image/sobel.hpp"
#include "kernels/image/tile.cuh"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;

JETSUM_DEVICE f32 magnitude_at(const AlongRow &above, const AlongRow &middle, const AlongRow &below) {
    constexpr f32 tiny = 1e-20F; // changes no whole number but 0
    const f32 squared = squared_gradient(above, middle, below);
    return sizeof(T) == 1 ? byte_gradient_magnitude(squared, reciprocal_root_estimate(squared + tiny))
                          : gradient_magnitude(squared);
}

struct GroupAlongRow {
    AlongRow at[sobel_group];
};

// A warp's tile of u8 pixels with the ring around it, all loaded before any is used. Each lane holds one group from
// every row, and lanes past the image's last group repeat that. The ring's sides are dealt out, a pixel to a lane.
class PackedTile {
public:
    static constexpr u32 rows = sobel_tile_height + 2;
    static_assert(rows <= warp_size / 2, "half a warp holds each side");

    // The tile has two groups or more, so that no lane is at both of its ends.
    JETSUM_DEVICE PackedTile(const SobelArguments &arguments, Corner corner) {
        const u32 end = smaller(corner.column + warp_size * sobel_group, arguments.width());
        const u32 column = smaller(corner.column + lane_index() * sobel_group, end - sobel_group);
        is_first_ = lane_index() == 0;
        is_last_ = column == end - sobel_group;

        const i32 top = i32(corner.row) - 1;
        const u8 *from = arguments.image.at(arguments.nearest_row(top), 0) + column;
        JETSUM_UNROLL
        for (u32 row = 0; row < rows; ++row) {
            groups_[row] = *reinterpret_cast<const u32 *>(from);
            from += arguments.step_down_from(top + i32(row));
        }
        const i32 side_row = arguments.nearest_row(top + i32(smaller(lane_index() / 2, rows - 1)));
        const u32 side_column =
            lane_index() % 2 == 0 ? larger(corner.column, 1U) - 1 : smaller(end, arguments.width() - 1);
        side_ = f32(arguments.image.at(side_row, 0)[side_column]);
    }

    // Row 0 is the one above the tile.
    JETSUM_DEVICE GroupAlongRow along(u32 row) const {
        f32 pixels[sobel_group + 2];
        JETSUM_UNROLL
        for (u32 index = 0; index < sobel_group; ++index) {
            pixels[index + 1] = f32(u8(groups_[row] >> 8 * index));
        }
        const f32 side = shuffle(side_, 2 * row + (is_first_ ? 0 : 1));
        const f32 from_left = shuffle_up(pixels[sobel_group], 1);
        const f32 from_right = shuffle_down(pixels[1], 1);
        pixels[0] = is_first_ ? side : from_left;
        pixels[sobel_group + 1] = is_last_ ? side : from_right;
        GroupAlongRow group;
        JETSUM_UNROLL
        for (u32 index = 0; index < sobel_group; ++index) {
            group.at[index] = along_row(pixels[index], pixels[index + 1], pixels[index + 2]);
        }
        return group;
    }

private:
    u32 groups_[rows];
    f32 side_;
    bool is_first_;
    bool is_last_;
};

template <typename Value>
JETSUM_DEVICE bool is_aligned(const u8 *address) {
    return reinterpret_cast<usize>(address) % sizeof(Value) == 0;
}

JETSUM_DEVICE f32 load_pixel(const u8 *address) {
    return f32(load_element<T>(address, is_aligned<T>(address)));
}

} // namespace

// For u8, in rows of two or more whole groups that are packed and aligned.
JETSUM_KERNEL(image_threads) sobel_packed(Arguments<SobelArguments> arguments) {
    Corner corner = corner_of_tile(arguments.width(), sobel_tile_height, warp_size * sobel_group);
    if (sizeof(T) != 1 || corner.row >= arguments.height()) {
        return;
    }
    corner.column = smaller(corner.column, arguments.width() - 2 * sobel_group); // which may do one group again
    const PackedTile tile(arguments, corner);
    const u32 column = corner.column + lane_index() * sobel_group;
    const u32 rows = column < arguments.width() ? arguments.height() - corner.row : 0;
    u8 *to = arguments.magnitude.at(corner.row, 0) + column * sizeof(f32);
    GroupAlongRow above = tile.along(0);
    GroupAlongRow middle = tile.along(1);
    JETSUM_UNROLL
    for (u32 row = 0; row < sobel_tile_height; ++row) {
        const GroupAlongRow below = tile.along(row + 2);
        Packet<f32> magnitudes = {};
        JETSUM_UNROLL
        for (u32 index = 0; index < sobel_group; ++index) {
            magnitudes.set(index, magnitude_at(above.at[index], middle.at[index], below.at[index]));
        }
        if (row < rows) {
            store_packet(reinterpret_cast<f32 *>(to), magnitudes);
        }
        to += arguments.magnitude.row_stride();
        above = middle;
        middle = below;
    }
}

JETSUM_KERNEL(image_threads) sobel_any_layout(Arguments<SobelArguments> arguments) {
    const Corner corner = corner_of_tile(arguments.width(), sobel_tile_height, warp_size);
    const u32 column = corner.column + lane_index();
    if (corner.row >= arguments.height() || column >= arguments.width()) {
        return;
    }
    const i64 to_left = column > 0 ? -arguments.image.column_stride() : 0;
    const i64 to_right = column + 1 < arguments.width() ? arguments.image.column_stride() : 0;
    const i32 first_row = i32(corner.row);
    const i32 end_row = i32(smaller(corner.row + sobel_tile_height, arguments.height()));
    const u8 *from = arguments.image.at(arguments.nearest_row(first_row - 1), column);
    u8 *to = arguments.magnitude.at(first_row, column);
    AlongRow above = {};
    AlongRow middle = {};
    JETSUM_NO_UNROLL
    for (i32 row = first_row - 1; row <= end_row; ++row) {
        const AlongRow below = along_row(load_pixel(from + to_left), load_pixel(from), load_pixel(from + to_right));
        from += arguments.step_down_from(row);
        if (row > first_row) {
            store_element(to, is_aligned<f32>(to), magnitude_at(above, middle, below));
            to += arguments.magnitude.row_stride();
        }
        above = middle;
        middle = below;
    }
}
