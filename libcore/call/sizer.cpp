#include "libcore/call/sizer.hpp"

#include "libcore/call/context.hpp"
#include "libcore/call/staging.hpp"

namespace jetsum {

Scratch copy_of(const Array &array) {
    const bool is_packed = array.count == 0 || array.view().packed != 0;
    return {is_packed ? 0 : array.bytes(), is_packed && array.is_cuda ? 0 : array.bytes()};
}

void Sizer::add_call(const Task &task) {
    Scratch all = task.scratch(threads_);
    for (const Array *array : task.operands()) {
        if (const BoundFormula *formula = array->formula) {
            all = all + Scratch{threads_ * formula->cpu_bytes(), smaller(array->bytes(), 2 * staging_bytes_)};
            for (const Array &operand : formula->arrays) {
                all.gpu += operand.count < array->count ? copy_of(operand).gpu : 0;
            }
        }
    }
    add_call(all, plain_bytes(stored_operands(task.operands())));
}

void Sizer::add_call(Scratch scratch, u64 plain_bytes) {
    const u64 small_pieces = (threads_ + 4) * 1024; // tallies, and rounding each piece up
    largest_call_.cpu = larger(largest_call_.cpu, scratch.cpu + small_pieces);
    largest_call_.gpu =
        larger(largest_call_.gpu, scratch.gpu + small_pieces + Staging::most_bytes(plain_bytes, staging_bytes_));
}

Sizer *sizer_of(jetsum_context *context) {
    std::optional<Sizer> &sizer = required(context, "context").sizer;
    return sizer ? &*sizer : nullptr;
}

} // namespace jetsum
