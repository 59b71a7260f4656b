#include "libcore/call/staging.hpp"

#include "libcore/call/context.hpp"

#include <utility>

namespace jetsum {
namespace {

constexpr size_t piece_alignment = 256;

size_t power_of_two_above(size_t bytes) {
    size_t size = 64 << 10;
    while (size < bytes) {
        size *= 2;
    }
    return size;
}

} // namespace

// A slot has a pinned half, a half on the device and perhaps a landing.
u64 Staging::most_bytes(u64 staged_bytes, u64 slot_bytes) {
    const u64 slots = smaller<u64>(staging_slots, staged_bytes);
    return 3 * slots *
           (staged_bytes >= slot_bytes ? slot_bytes
                                       : smaller<u64>(power_of_two_above(size_t(staged_bytes) + 4096), slot_bytes));
}

void Staging::add(size_t index, const Array &array, i64 elements_per_item) {
    staged_.push_back({index, array, elements_per_item, {}});
    flight_.progress.has_staged = true;
}

i64 Staging::items_that_fit(i64 halo) const {
    i64 bytes_per_item = 0;
    for (const Staged &staged : staged_) {
        bytes_per_item += staged.elements_per_item * staged.array.element_size();
    }
    const i64 room = i64(call_.context_.platform->staging_bytes()) - i64(2 * piece_alignment * staged_.size());
    return bytes_per_item == 0 ? INT64_MAX : room / bytes_per_item - 2 * halo;
}

// Returns the bytes that it takes. Each array's first item, not its halo, lands on the alignment.
size_t Staging::lay_out(i64 first, i64 count, const ChunkPlan &plan, int slot_index) {
    size_t used = 0;
    for (Staged &staged : staged_) {
        const i64 halo = staged.array.is_written() ? 0 : plan.halo;
        const i64 begin = std::max<i64>(first - halo, 0) * staged.elements_per_item;
        const i64 end = std::min(first + count + halo, plan.items) * staged.elements_per_item;
        const size_t size = staged.array.element_size();
        const size_t lead = checked_bytes(u64(first * staged.elements_per_item - begin), size);
        Piece &piece = staged.pieces[slot_index];
        piece = {begin, end - begin, round_up(used + lead, piece_alignment) - lead};
        used = piece.offset + checked_bytes(u64(end - begin), size);
    }
    return used;
}

// Slots start small, so that small calls pin little.
void Staging::provide(StagingSlot &slot, size_t bytes) {
    if (slot.device.size() < bytes) {
        const size_t size =
            std::max(bytes, std::min(power_of_two_above(bytes), call_.context_.platform->staging_bytes()));
        slot = {};
        slot = {PinnedBlock(size),
                DeviceBlock(size),
                {},
                make_event(cuda::event_disable_timing),
                make_event(cuda::event_disable_timing)};
    }
    if (!workspace_.upload_stream) {
        workspace_.upload_stream = make_stream();
    }
}

void Staging::run(Chunk &chunk, const ChunkPlan &plan, FunctionRef<void(const Chunk &)> launch_on) {
    if (staged_.size() == 0) {
        launch_on(chunk);
        return;
    }
    const int slot_index = next_slot_;
    next_slot_ = (next_slot_ + 1) % staging_slots;
    retire(slot_index);

    StagingSlot &slot = workspace_.slots[slot_index];
    provide(slot, lay_out(chunk.first, chunk.count, plan, slot_index));
    for (const Staged &staged : staged_) {
        const Piece &piece = staged.pieces[slot_index];
        const View held = packed_view(slot.device.device() + piece.offset, staged.array.element_size(), piece.count);
        chunk.arrays[staged.index] = advanced(held, chunk.first * staged.elements_per_item - piece.first);
        if (lands_in_managed(staged, slot_index) && slot.landing.size() == 0) {
            slot.landing = ManagedLanding(slot.device.size());
        }
    }
    flight_.kernel_timer.close(workspace_.stream);
    send_inputs(slot_index);
    launch_on(chunk);
    flight_.kernel_timer.close(workspace_.stream);
    fetch_outputs(slot_index);
    is_in_flight_[slot_index] = true;
}

void Staging::send_inputs(int slot_index) {
    const cuda::Api &api = cuda::api();
    const StagingSlot &slot = workspace_.slots[slot_index];
    cuda::Stream stream = workspace_.upload_stream.get();
    call_.note_busy();
    for (const Staged &staged : staged_) {
        const Array &array = staged.array;
        if (!array.is_read()) {
            continue;
        }
        const Piece &piece = staged.pieces[slot_index];
        const size_t bytes = size_t(piece.count) * array.element_size();
        u8 *pinned = slot.pinned.host() + piece.offset;
        const Stopwatch stopwatch;
        gather_in_parallel(call_.threads(), advanced(array.view(), piece.first), piece.count, pinned);
        flight_.progress.packing_ms += stopwatch.elapsed_ms();

        flight_.upload_timer.open(stream);
        cuda::check(api.copy_to_device(address_of(slot.device.device() + piece.offset), pinned, bytes, stream),
                    "copy to the GPU");
        flight_.upload_timer.close(stream);
        call_.timing_.bytes_to_device += bytes;
    }
    cuda::check(api.event_record(slot.uploaded.get(), stream), "record an event");
    cuda::check(api.stream_wait_event(workspace_.stream, slot.uploaded.get(), 0), "order two streams");
}

bool Staging::lands_in_managed(const Staged &staged, int slot_index) const {
    const size_t bytes = size_t(staged.pieces[slot_index].count) * staged.array.element_size();
    return staged.array.is_written() && lands_in_managed_memory(call_.gpu(), workspace_.stream, bytes);
}

void Staging::fetch_outputs(int slot_index) {
    const cuda::Api &api = cuda::api();
    const StagingSlot &slot = workspace_.slots[slot_index];
    call_.note_busy();
    for (const Staged &staged : staged_) {
        if (!staged.array.is_written()) {
            continue;
        }
        const size_t offset = staged.pieces[slot_index].offset;
        const size_t bytes = size_t(staged.pieces[slot_index].count) * staged.array.element_size();
        const u8 *device = slot.device.device() + offset;
        flight_.download_timer.open(workspace_.stream);
        if (lands_in_managed(staged, slot_index)) {
            slot.landing.receive(offset, device, bytes, workspace_.stream);
        } else {
            cuda::check(api.copy_to_host(slot.pinned.host() + offset, address_of(device), bytes, workspace_.stream),
                        "copy from the GPU");
        }
        call_.timing_.bytes_from_device += bytes;
    }
    flight_.download_timer.close(workspace_.stream);
    cuda::check(api.event_record(slot.finished.get(), workspace_.stream), "record an event");
}

void Staging::retire(int slot_index) {
    if (!std::exchange(is_in_flight_[slot_index], false)) {
        return;
    }
    const StagingSlot &slot = workspace_.slots[slot_index];
    workspace_.waiter.wait(slot.finished.get());
    const Stopwatch stopwatch;
    for (const Staged &staged : staged_) {
        const Piece &piece = staged.pieces[slot_index];
        if (staged.array.is_written()) {
            const u8 *landed = lands_in_managed(staged, slot_index) ? slot.landing.host() : slot.pinned.host();
            flight_.progress.wrote_host_memory = true;
            scatter_in_parallel(call_.threads(), landed + piece.offset, piece.count,
                                advanced(staged.array.view(), piece.first));
        }
    }
    flight_.progress.packing_ms += stopwatch.elapsed_ms();
}

void Staging::drain() {
    for (int step = 0; step < staging_slots; ++step) {
        retire((next_slot_ + step) % staging_slots);
    }
}

void Staging::upload(const Array &array, u8 *device) {
    const View whole = packed_view(device, array.element_size(), array.count);
    transfer(array, JETSUM_ACCESS_READ,
             [&](const Chunk &chunk) { call_.queue_copy(chunk.arrays[0], advanced(whole, chunk.first), chunk.count); });
}

void Staging::download(const u8 *device, const Array &array) {
    const View whole = packed_view(device, array.element_size(), array.count);
    transfer(array, JETSUM_ACCESS_WRITE,
             [&](const Chunk &chunk) { call_.queue_copy(advanced(whole, chunk.first), chunk.arrays[0], chunk.count); });
}

void Staging::transfer(Array array, jetsum_access direction, FunctionRef<void(const Chunk &)> copy) {
    array.access = direction;
    add(0, array, 1);
    const ChunkPlan plan = {array.count, 0};
    const i64 length = std::min(items_that_fit(0), plan.max_items);
    for (i64 first = 0; first < array.count; first += length) {
        Chunk chunk = {first, u32(std::min(length, array.count - first)), {View{}}};
        run(chunk, plan, copy);
    }
    drain();
}

} // namespace jetsum
