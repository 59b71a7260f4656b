// Works down a strip of columns, so that three rows of it, as floats, stay in the cache.
#include "kernels/common/simd.hpp"

#include "kernels/image/sobel.hpp"

namespace jetsum {
namespace {

constexpr u32 strip_width = 1024;

// One row of a strip, with the pixel on either side.
using Line = f32[strip_width + 2];

template <typename Pixel>
JETSUM_INLINE void convert(const u8 *__restrict from, i64 stride, u32 count, f32 *__restrict to) {
    for (i64 index = 0; index < count; ++index) {
        to[index] = f32(load<Pixel>(from + index * stride));
    }
}

template <typename Pixel>
JETSUM_INLINE void read_line(const SobelArguments &arguments, i32 row, u32 column, u32 count, f32 *line) {
    const i64 stride = arguments.image.column_stride();
    const u8 *from = arguments.image.at(arguments.nearest_row(row), column);
    if (stride == sizeof(Pixel)) {
        convert<Pixel>(from, sizeof(Pixel), count, line + 1); // a constant stride is vectorised
    } else {
        convert<Pixel>(from, stride, count, line + 1);
    }
    line[0] = f32(load<Pixel>(column > 0 ? from - stride : from));
    line[count + 1] = f32(load<Pixel>(from + (column + count < arguments.width() ? count : count - 1) * stride));
}

JETSUM_INLINE void write_line(const f32 *above, const f32 *middle, const f32 *below, u32 count, u8 *__restrict to,
                              i64 stride) {
    for (i64 index = 0; index < count; ++index) {
        const f32 squared = squared_gradient(along_row(above[index], above[index + 1], above[index + 2]),
                                             along_row(middle[index], middle[index + 1], middle[index + 2]),
                                             along_row(below[index], below[index + 1], below[index + 2]));
        store(to + index * stride, gradient_magnitude(squared));
    }
}

template <typename Pixel>
JETSUM_INLINE void filter_strip(const SobelArguments &arguments, u32 column, u32 count) {
    Line lines[3];
    const auto line_of = [&](i32 row) { return lines[(row + 1) % 3]; };
    const i64 stride = arguments.magnitude.column_stride();
    for (i32 row = -2; row < i32(arguments.height()); ++row) {
        read_line<Pixel>(arguments, row + 1, column, count, line_of(row + 1));
        if (row < 0) {
            continue;
        }
        u8 *to = arguments.magnitude.at(row, column);
        if (stride == sizeof(f32)) {
            write_line(line_of(row - 1), line_of(row), line_of(row + 1), count, to, sizeof(f32));
        } else {
            write_line(line_of(row - 1), line_of(row), line_of(row + 1), count, to, stride);
        }
    }
}

} // namespace

template <typename Pixel>
void sobel_on_cpu(const SobelArguments &arguments) {
    for (u32 column = 0; column < arguments.width(); column += strip_width) {
        const u32 count = smaller(strip_width, arguments.width() - column);
        with_best_simd([&]() JETSUM_INLINE_LAMBDA { filter_strip<Pixel>(arguments, column, count); });
    }
}

template void sobel_on_cpu<u8>(const SobelArguments &);
template void sobel_on_cpu<u16>(const SobelArguments &);
template void sobel_on_cpu<f32>(const SobelArguments &);

} // namespace jetsum
