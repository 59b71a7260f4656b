#include "libcore/call/traffic.hpp"

#include "libcore/memory/storage.hpp"

namespace jetsum {
namespace {

// Contents that n calls have used are taken to have n more ahead of them, which share the cost of a move. So data
// moves once the slower side has lost about as much as moving costs, and never goes to and fro for a small gain.
void add_move(Traffic::Move &move, const Storage &storage) {
    const auto bytes = double(storage.extent().size());
    move.share = (move.share * move.bytes + bytes / (1 + storage.uses())) / std::max(move.bytes + bytes, 1.0);
    move.bytes += bytes;
}

} // namespace

Traffic traffic_of(const Operands &operands, const Gpu *gpu) {
    Traffic traffic;
    for (const Array *const &array : operands) {
        const Storage *storage = array->storage;
        traffic.all_bytes += double(array->bytes());
        traffic.plain_bytes += array->is_plain() ? double(array->bytes()) : 0;
        const auto shares_storage = [&](const Array *other) { return other->storage == storage; };
        if (storage == nullptr || std::any_of(operands.begin(), &array, shares_storage)) {
            continue;
        }
        const bool is_needed = needs_contents(operands, *storage);
        const bool is_written = std::any_of(
            &array, operands.end(), [&](const Array *other) { return shares_storage(other) && other->is_written(); });
        if (storage->is_managed()) {
            add_move(storage->is_attached() ? traffic.to_detach : traffic.to_attach, *storage);
        } else if (storage->is_only_on_device()) {
            if (is_needed) {
                add_move(traffic.for_cpu, *storage);
            }
        } else if (gpu != nullptr && !storage->would_be_shared(*gpu) &&
                   (is_written || (is_needed && storage->is_only_on_host()))) {
            add_move(traffic.for_gpu, *storage); // what the GPU writes must come back some day
        }
    }
    return traffic;
}

} // namespace jetsum
