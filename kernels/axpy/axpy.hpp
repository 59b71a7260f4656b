// result = a * x + y: what both back ends share.
#pragma once

#include "kernels/common/floats.hpp"
#include "kernels/common/view.hpp"

namespace jetsum {

template <typename T>
JETSUM_INLINE T axpy_value(T a, T x, T y) {
    return canonical(fused(a, x, y));
}

template <typename T>
struct AxpyArguments {
    View x;
    View y;
    View result;
    T a;
    u32 count;
};

constexpr u32 axpy_threads = 256;
constexpr u32 axpy_packets_per_cursor = 4; // shares out the cost of finding a row

// For f32 and f64.
template <typename T>
void axpy_on_cpu(const AxpyArguments<T> &arguments);

} // namespace jetsum
