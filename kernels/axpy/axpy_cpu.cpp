#include "kernels/common/simd.hpp"

#include "kernels/axpy/axpy.hpp"
#include "kernels/copy/copy.hpp"

namespace jetsum {
namespace {

// Written with vectors because `result` may be x or y, which stops the compiler from vectorising.
template <typename T>
JETSUM_INLINE void axpy_packed(T a, const T *x, const T *y, T *result, u32 count) {
    using V = Simd<T>;
    u32 index = 0;
    for (; index + simd_lanes<T> <= count; index += simd_lanes<T>) {
        store(result + index, axpy_value(broadcast<V>(a), load<V>(x + index), load<V>(y + index)));
    }
    for (; index < count; ++index) {
        result[index] = axpy_value(a, x[index], y[index]);
    }
}

} // namespace

template <typename T>
void axpy_on_cpu(const AxpyArguments<T> &arguments) {
    constexpr u32 block = 1024;
    T spare_x[block];
    T spare_y[block];
    for (u32 first = 0; first < arguments.count; first += block) {
        const u32 count = smaller(block, arguments.count - first);
        const T *x = packed_or_gathered(advanced(arguments.x, first), count, spare_x);
        const T *y = packed_or_gathered(advanced(arguments.y, first), count, spare_y);
        const View destination = advanced(arguments.result, first);
        T *result = destination.packed != 0 ? packed_pointer<T>(destination) : spare_y;
        with_best_simd([&]() JETSUM_INLINE_LAMBDA { axpy_packed(arguments.a, x, y, result, count); });
        if (destination.packed == 0) {
            scatter(result, count, destination);
        }
    }
}

template void axpy_on_cpu(const AxpyArguments<f32> &);
template void axpy_on_cpu(const AxpyArguments<f64> &);

} // namespace jetsum
