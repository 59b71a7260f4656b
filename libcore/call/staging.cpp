#include "libcore/call/staging.hpp"

#include "libcore/call/context.hpp"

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

void Staging::add(int index, const Array &array, i64 elements_per_item) {
    staged_[staged_count_++] = {index, array, elements_per_item};
}

i64 Staging::items_that_fit(i64 halo) const {
    i64 bytes_per_item = 0;
    for (int index = 0; index < staged_count_; ++index) {
        bytes_per_item += staged_[index].elements_per_item * staged_[index].array.element_size();
    }
    const i64 room = i64(call_.context_.platform->staging_bytes() - 2 * piece_alignment * size_t(staged_count_));
    return bytes_per_item == 0 ? INT64_MAX : room / bytes_per_item - 2 * halo;
}

// Returns the bytes that it takes. Each array's first item, not its halo, lands on the alignment.
size_t Staging::lay_out(i64 first, i64 count, const ChunkPlan &plan, Piece *pieces) const {
    size_t used = 0;
    for (int index = 0; index < staged_count_; ++index) {
        const Staged &staged = staged_[index];
        const i64 halo = staged.array.is_written() ? 0 : plan.halo;
        const i64 begin = std::max<i64>(first - halo, 0) * staged.elements_per_item;
        const i64 end = std::min(first + count + halo, plan.items) * staged.elements_per_item;
        const size_t size = staged.array.element_size();
        const size_t lead = checked_bytes(u64(first * staged.elements_per_item - begin), size);
        pieces[index] = {begin, end - begin, round_up(used + lead, piece_alignment) - lead};
        used = pieces[index].offset + checked_bytes(u64(end - begin), size);
    }
    return used;
}

// Slots start small, so that small calls pin little.
void Staging::provide(StagingSlot &slot, size_t bytes) {
    if (slot.device.size() < bytes) {
        const size_t size =
            std::max(bytes, std::min(power_of_two_above(bytes), call_.context_.platform->staging_bytes()));
        slot = {};
        slot = {PinnedBlock(size), DeviceBlock(size), make_event(cuda::event_disable_timing),
                make_event(cuda::event_disable_timing)};
    }
    if (!workspace_.upload_stream) {
        workspace_.upload_stream = make_stream();
    }
}

void Staging::run(Chunk &chunk, const ChunkPlan &plan, FunctionRef<void(const Chunk &)> launch_on) {
    if (staged_count_ == 0) {
        launch_on(chunk);
        return;
    }
    const int slot_index = next_slot_;
    next_slot_ = (next_slot_ + 1) % staging_slots;
    retire(slot_index);

    StagingSlot &slot = workspace_.slots[slot_index];
    Piece *pieces = in_flight_[slot_index].pieces;
    provide(slot, lay_out(chunk.first, chunk.count, plan, pieces));
    for (int index = 0; index < staged_count_; ++index) {
        const Staged &staged = staged_[index];
        const Piece &piece = pieces[index];
        const View held = packed_view(slot.device.device() + piece.offset, staged.array.element_size(), piece.count);
        chunk.arrays[staged.index] = advanced(held, chunk.first * staged.elements_per_item - piece.first);
    }
    workspace_.kernel_timer.close(workspace_.stream);
    send_inputs(slot, pieces);
    launch_on(chunk);
    workspace_.kernel_timer.close(workspace_.stream);
    fetch_outputs(slot, pieces);
    in_flight_[slot_index].active = true;
}

void Staging::send_inputs(StagingSlot &slot, const Piece *pieces) {
    const cuda::Api &api = cuda::api();
    cuda::Stream stream = workspace_.upload_stream.get();
    call_.busy_ = true;
    for (int index = 0; index < staged_count_; ++index) {
        const Array &array = staged_[index].array;
        if (!array.is_read()) {
            continue;
        }
        const Piece &piece = pieces[index];
        const size_t bytes = size_t(piece.count) * array.element_size();
        u8 *pinned = slot.pinned.host() + piece.offset;
        const Stopwatch stopwatch;
        gather_in_parallel(call_.threads(), advanced(array.view(), piece.first), piece.count, pinned);
        call_.packing_ms_ += stopwatch.elapsed_ms();

        workspace_.upload_timer.open(stream);
        cuda::check(api.copy_to_device(address_of(slot.device.device() + piece.offset), pinned, bytes, stream),
                    "copy to the GPU");
        workspace_.upload_timer.close(stream);
        call_.timing_.bytes_to_device += bytes;
    }
    cuda::check(api.event_record(slot.uploaded.get(), stream), "record an event");
    cuda::check(api.stream_wait_event(workspace_.stream, slot.uploaded.get(), 0), "order two streams");
}

void Staging::fetch_outputs(StagingSlot &slot, const Piece *pieces) {
    const cuda::Api &api = cuda::api();
    call_.busy_ = true;
    for (int index = 0; index < staged_count_; ++index) {
        const Array &array = staged_[index].array;
        if (!array.is_written()) {
            continue;
        }
        const size_t offset = pieces[index].offset;
        const size_t bytes = size_t(pieces[index].count) * array.element_size();
        workspace_.download_timer.open(workspace_.stream);
        cuda::check(api.copy_to_host(slot.pinned.host() + offset, address_of(slot.device.device() + offset), bytes,
                                     workspace_.stream),
                    "copy from the GPU");
        call_.timing_.bytes_from_device += bytes;
    }
    workspace_.download_timer.close(workspace_.stream);
    cuda::check(api.event_record(slot.finished.get(), workspace_.stream), "record an event");
}

void Staging::retire(int slot_index) {
    InFlight &in_flight = in_flight_[slot_index];
    if (!in_flight.active) {
        return;
    }
    const StagingSlot &slot = workspace_.slots[slot_index];
    cuda::check(cuda::api().event_wait(slot.finished.get()), "wait for the GPU");
    in_flight.active = false;
    const Stopwatch stopwatch;
    for (int index = 0; index < staged_count_; ++index) {
        const Array &array = staged_[index].array;
        const Piece &piece = in_flight.pieces[index];
        if (array.is_written()) {
            call_.wrote_host_memory_ = true;
            scatter_in_parallel(call_.threads(), slot.pinned.host() + piece.offset, piece.count,
                                advanced(array.view(), piece.first));
        }
    }
    call_.packing_ms_ += stopwatch.elapsed_ms();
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
        Chunk chunk = {first, u32(std::min(length, array.count - first)), {}};
        run(chunk, plan, copy);
    }
    drain();
}

} // namespace jetsum
