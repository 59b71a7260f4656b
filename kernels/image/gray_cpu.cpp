#include "kernels/common/simd.hpp"

#include "kernels/image/gray.hpp"

namespace jetsum {
namespace {

struct Steps {
    i64 pixel;
    i64 channel;
    i64 gray;
};

// Compilers vectorise this where the steps are constants.
JETSUM_INLINE void convert_row(const GrayWeights weights, const u8 *__restrict from, u8 *__restrict to, i64 width,
                               const Steps steps) {
    for (i64 column = 0; column < width; ++column) {
        const u8 *pixel = from + column * steps.pixel;
        to[column * steps.gray] = gray_value(weights, pixel[0], pixel[steps.channel], pixel[2 * steps.channel]);
    }
}

} // namespace

void gray_on_cpu(const GrayArguments &arguments) {
    const Steps steps = {arguments.image.column_stride(), arguments.image.strides[channel_axis],
                         arguments.gray.column_stride()};
    const i64 packed_bytes = steps.channel == 1 && steps.gray == 1 ? steps.pixel : 0;
    for (u32 row = 0; row < arguments.height(); ++row) {
        const u8 *from = arguments.image.at(row, 0);
        u8 *to = arguments.gray.at(row, 0);
        if (packed_bytes == 3) {
            with_best_simd([&]() JETSUM_INLINE_LAMBDA {
                convert_row(arguments.weights, from, to, arguments.width(), {3, 1, 1});
            });
        } else if (packed_bytes == 4) {
            with_best_simd([&]() JETSUM_INLINE_LAMBDA {
                convert_row(arguments.weights, from, to, arguments.width(), {4, 1, 1});
            });
        } else {
            convert_row(arguments.weights, from, to, arguments.width(), steps);
        }
    }
}

} // namespace jetsum
