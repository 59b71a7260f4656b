// What the image filters share. An image is a matrix_view(); a colour image's channels lie along the axis before its
// rows.
#pragma once

#include "kernels/common/view.hpp"

namespace jetsum {

constexpr int channel_axis = max_axes - 3;

// On the GPU, a warp takes one tile of an image.
constexpr u32 image_threads = 256;

} // namespace jetsum
