// Element types: f32 f64
#include "kernels/axpy/axpy.hpp"
#include "kernels/common/cursor.cuh"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;
constexpr u32 length = Packet<T>::length;

JETSUM_DEVICE Packet<T> axpy_packet(T a, const Packet<T> &x, const Packet<T> &y) {
    Packet<T> result = {};
    JETSUM_UNROLL
    for (u32 index = 0; index < length; ++index) {
        result.set(index, axpy_value(a, x[index], y[index]));
    }
    return result;
}

} // namespace

// For whole packets of arrays that all start on one.
JETSUM_KERNEL(axpy_threads) axpy_packed(Arguments<AxpyArguments<T>> arguments) {
    const T *x = packed_pointer<const T>(arguments.x);
    const T *y = packed_pointer<const T>(arguments.y);
    T *result = packed_pointer<T>(arguments.result);
    const u32 index = grid_thread_index() * length;
    if (index < arguments.count) {
        store_packet(result + index, axpy_packet(arguments.a, load_packet(x + index), load_packet(y + index)));
    }
}

// Unless it is told that two blocks will do, the TK1's compiler spills to fit more.
JETSUM_KERNEL(axpy_threads, 2) axpy_any_layout(Arguments<AxpyArguments<T>> arguments) {
    Cursor<T> x(arguments.x);
    Cursor<T> y(arguments.y);
    Cursor<T> result(arguments.result);
    constexpr u32 stretch = axpy_packets_per_cursor * axpy_threads * length;
    const u32 end = smaller(arguments.count, (block_index() + 1) * stretch);
    JETSUM_NO_UNROLL
    for (u32 index = block_index() * stretch + thread_index() * length; index < end; index += axpy_threads * length) {
        const Packet<T> x_packet = x.load_packet(index, end);
        result.store_packet(index, end, axpy_packet(arguments.a, x_packet, y.load_packet(index, end)));
    }
}
