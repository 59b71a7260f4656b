#include "libcore/call/cpu_call.hpp"

#include "kernels/copy/copy.hpp"
#include "libcore/call/context.hpp"

namespace jetsum {
namespace {

void for_each_piece(ThreadPool &threads, i64 count, u32 size, FunctionRef<void(i64 first, i64 count)> copy) {
    const i64 piece = (512 << 10) / size;
    threads.for_each(u64(divide_rounding_up(count, piece)), [&](u64 task, int /*thread*/) {
        const i64 first = i64(task) * piece;
        copy(first, smaller(piece, count - first));
    });
}

} // namespace

HostCall::HostCall(jetsum_context &context) : context_(context) {
    context_.host_scratch.reset();
}

ThreadPool &HostCall::threads() const {
    return context_.platform->threads();
}

void *HostCall::take_host_scratch(size_t bytes) {
    const auto piece = context_.host_scratch.take(bytes);
    return piece.block.data() + piece.offset;
}

void *CpuCall::packed_bytes(const Array &array) {
    const View elements = array.view();
    if (elements.packed != 0) {
        return array.data;
    }
    u8 *copy = host_scratch<u8>(array.bytes());
    if (array.is_read()) {
        gather_in_parallel(threads(), elements, array.count, copy);
    }
    if (array.is_written()) {
        write_backs_.push_back({&array, copy});
    }
    return copy;
}

void CpuCall::read(const Array &array, i64 first, i64 count, void *to) const {
    gather_in_parallel(threads(), advanced(array.view(), first), count, to);
}

void CpuCall::finish() {
    for (const WriteBack &pending : write_backs_) {
        scatter_in_parallel(threads(), pending.copy, pending.array->count, pending.array->view());
    }
}

void gather_in_parallel(ThreadPool &threads, const View &from, i64 count, void *to) {
    for_each_piece(threads, count, from.size, [&](i64 first, i64 length) {
        gather(advanced(from, first), length, static_cast<u8 *>(to) + first * from.size);
    });
}

void scatter_in_parallel(ThreadPool &threads, const void *from, i64 count, const View &to) {
    for_each_piece(threads, count, to.size, [&](i64 first, i64 length) {
        scatter(static_cast<const u8 *>(from) + first * to.size, length, advanced(to, first));
    });
}

} // namespace jetsum
