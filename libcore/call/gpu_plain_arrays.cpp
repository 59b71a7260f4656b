// How a call puts the caller's own memory in its batch's keeping, and gets outputs back.
#include "libcore/call/gpu_call.hpp"

#include "libcore/call/context.hpp"

namespace jetsum {
namespace {

// Below this, copying is quicker than pinning pages and letting them go.
constexpr u64 smallest_registration = 256 << 10;

constexpr size_t upload_piece_bytes = 2 << 20; // the CPU packs one while the last is copied

// A sparse view would pin far more than it uses.
bool is_worth_registering(const Array &array, const Gpu &gpu) {
    return gpu.policy().registers_in_place && array.bytes() >= smallest_registration &&
           array.extent().size() / 4 <= array.bytes();
}

} // namespace

u64 bytes_to_carry(const Operands &operands, const Gpu &gpu, const PlainArrays *carried) {
    u64 bytes = 0;
    for (const Array *array : operands) {
        if (array->is_plain() && array->count > 0 && !is_worth_registering(*array, gpu)) {
            const bool goes_up = array->is_read() && (carried == nullptr || !carried->find(*array));
            bytes += (goes_up ? array->bytes() : 0) + (array->is_written() ? array->bytes() : 0);
        }
    }
    return bytes;
}

bool GpuCall::register_in_place(const Array &array) {
    if (!is_worth_registering(array, gpu())) {
        return false;
    }
    // A page is registered only once. A mirror that lost one to its neighbour would be copied from then on.
    for (const Array *operand : operands_) {
        if (operand->storage != nullptr) {
            operand->storage->ensure_device_side(workspace_.gpu);
        }
    }
    return workspace_.plain.try_to_register(array);
}

// Inputs go first, since an output may be one of them.
void GpuCall::carry_plain_arrays() {
    for (const bool is_read : {true, false}) {
        for (const Array *array : operands_) {
            if (array->is_plain() && array->count > 0 && array->is_read() == is_read) {
                carry(*array);
            }
        }
    }
}

// One that the driver declines to register, and that there is no room to copy, is left to be staged.
void GpuCall::carry(const Array &array) {
    const size_t bytes = size_t(array.bytes());
    if (workspace_.plain.find(array) || register_in_place(array)) {
        return;
    }
    if (is_worth_registering(array, gpu()) &&
        2 * array.bytes() > workspace_.plain.room(context_.platform->staging_bytes())) {
        return;
    }
    const Array copy = workspace_.plain.add_copy(array);
    if (!array.is_read()) {
        return;
    }
    u8 *pinned = workspace_.plain.take_pinned(bytes);
    const Stopwatch stopwatch;
    note_busy();
    for (size_t offset = 0; offset < bytes; offset += upload_piece_bytes) {
        const size_t length = std::min(upload_piece_bytes, bytes - offset);
        gather_in_parallel(threads(), advanced(array.view(), i64(offset / array.element_size())),
                           i64(length / array.element_size()), pinned + offset);
        if (!is_brief_) {
            flight_.upload_timer.open(workspace_.stream);
        }
        cuda::check(
            cuda::api().copy_to_device(address_of(copy.data + offset), pinned + offset, length, workspace_.stream),
            "copy to the GPU");
    }
    flight_.upload_timer.close(workspace_.stream);
    flight_.progress.packing_ms += stopwatch.elapsed_ms();
    timing_.bytes_to_device += bytes;
}

// The caller's memory changes only on completion, and in the calls' order, so the CPU can still take over before that.
void GpuCall::carry_back(const Array &array) {
    const std::optional<Array> copy = workspace_.plain.find(array);
    if (!copy) {
        return;
    }
    workspace_.plain.note_write(array);
    if (workspace_.plain.is_registered(array)) {
        return;
    }
    View dense = copy->view();
    if (dense.packed == 0) {
        dense = packed_view(scratch<u8>(array.bytes()), array.element_size(), array.count);
        copy_elements(copy->view(), dense, array.count);
        flight_.kernel_timer.close(workspace_.stream);
    }
    note_busy();
    if (!is_brief_) {
        flight_.download_timer.open(workspace_.stream);
    }
    const u8 *landed = workspace_.plain.receive(dense.origin, size_t(array.bytes()), gpu(), workspace_.stream);
    flight_.download_timer.close(workspace_.stream);
    timing_.bytes_from_device += array.bytes();
    on_completion(
        [&pool = threads(), &array, landed] { scatter_in_parallel(pool, landed, array.count, array.view()); });
}

} // namespace jetsum
