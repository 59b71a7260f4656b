// How the histogram's passes walk an array, which they may take in any order.
#pragma once

#include "kernels/histogram/histogram.hpp"
#include "libcore/call/gpu_call.hpp"

namespace jetsum {

// Calls a generic lambda with a zero of the type that kernels read: signed integers go as unsigned ones.
template <typename Visit>
auto with_stored_type(jetsum_dtype dtype, const Visit &visit) {
    if (is_float(dtype)) {
        return with_float_dtype(dtype, visit);
    }
    const size_t size = jetsum_dtype_size(dtype);
    return size == 1 ? visit(u8(0)) : size == 2 ? visit(u16(0)) : size == 4 ? visit(u32(0)) : visit(u64(0));
}

// The same elements, with the axes sorted and turned so that addresses rise.
Array in_memory_order(Array array);

extern const KernelRow histogram_row;

// What a pass over x weighs in the choice of back end.
Work work_of_pass(const Array &x);

constexpr i64 elements_per_piece = 65536; // that a CPU thread takes at a time

// Calls `launch` for each chunk of x, with how many blocks it can keep busy.
void for_each_launch(GpuCall &call, const Array &x, double instructions_per_element,
                     FunctionRef<void(const View &, Segments, u32 blocks)> launch);

// Launches a kernel of passes.cuh on `arguments.x`, with no more blocks than the GPU holds at once.
template <typename Arguments>
void launch_pass(GpuCall &call, jetsum_dtype dtype, const char *name, LaunchShape shape, const Arguments &arguments) {
    const auto fitted = [&](Kernel kernel) {
        return LaunchShape{smaller(shape.blocks, call.resident_blocks(kernel, shape.threads, shape.shared_bytes)),
                           shape.threads, shape.shared_bytes};
    };
    if (arguments.x.is_computed != 0) {
        const FusedKernel fused = call.fuse("formula_histogram", dtype, name, {arguments.x});
        Arguments own = arguments;
        own.x = {};
        call.launch(fused, fitted(fused.kernel), own);
        return;
    }
    const Kernel kernel =
        call.kernel("histogram", with_stored_type(dtype, [](auto zero) { return dtype_of<decltype(zero)>(); }), name);
    call.launch(kernel, fitted(kernel), arguments);
}

} // namespace jetsum
