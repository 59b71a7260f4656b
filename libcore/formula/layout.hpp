// The kinds of layout for which a formula's code is generated.
#pragma once

#include "kernels/formula/formula.hpp"

#include <algorithm>

namespace jetsum {

// How a quad of one array is loaded, from the quickest way to the most general.
enum class Access : char {
    vector = 'v',    // at once
    repeated = 'r',  // one element stands for all four
    strided = 's',   // one by one, from a row
    scattered = 'x', // each is found by itself
    unaligned = 'u', // and is read a byte at a time
};

struct Layout {
    Access access;
    int axes; // in use
};

inline int axes_of(const View &run) {
    return max_axes -
           int(std::find_if(run.shape, run.shape + max_axes - 1, [](i64 length) { return length != 1; }) - run.shape);
}

inline Layout layout_of(const View &run) {
    const int axes = axes_of(run);
    if (run.aligned == 0) {
        return {Access::unaligned, axes};
    }
    if (axes > 1 && (run.columns() % quad_length != 0 || run.first % quad_length != 0)) {
        return {Access::scattered, axes};
    }
    usize misalignment = reinterpret_cast<usize>(axes > 1 ? run.origin : locate(run, 0).address);
    for (int axis = max_axes - axes; axis < max_axes - 1; ++axis) {
        misalignment |= usize(run.strides[axis]);
    }
    const bool is_vector = run.column_stride() == run.size && misalignment % std::min(16U, quad_length * run.size) == 0;
    return {is_vector ? Access::vector : run.column_stride() == 0 ? Access::repeated : Access::strided, axes};
}

} // namespace jetsum
