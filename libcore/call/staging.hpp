// Carries the caller's own memory to and from the GPU through a few slots of fixed size.
//
// The CPU's threads pack a chunk into a slot's pinned half while the chunk before is copied on a second
// stream and the one before that is computed on. Outputs are unpacked when their slot is next needed.
#pragma once

#include "libcore/call/gpu_call.hpp"

namespace jetsum {

class Staging {
public:
    explicit Staging(GpuCall &call) : call_(call), workspace_(call.workspace_), flight_(call.flight_) {}

    // The most memory that staging so many bytes takes.
    static u64 most_bytes(u64 staged_bytes, u64 slot_bytes);

    // Stages the array that is Chunk::arrays[index].
    void add(size_t index, const Array &array, i64 elements_per_item);
    i64 items_that_fit(i64 halo) const;

    // Fills in the chunk's staged arrays and launches on it.
    void run(Chunk &chunk, const ChunkPlan &plan, FunctionRef<void(const Chunk &)> launch_on);
    // Waits until the slots are free and every output is back.
    void drain();

    // Whole arrays, to and from packed device memory.
    void upload(const Array &array, u8 *device);
    void download(const u8 *device, const Array &array);

private:
    // The elements of one array that a slot holds, and where.
    struct Piece {
        i64 first;
        i64 count;
        size_t offset;
    };

    struct Staged {
        size_t index;
        Array array;
        i64 elements_per_item;
        Piece pieces[staging_slots];
    };

    size_t lay_out(i64 first, i64 count, const ChunkPlan &plan, int slot_index);
    void provide(StagingSlot &slot, size_t bytes);
    void send_inputs(int slot_index);
    bool lands_in_managed(const Staged &staged, int slot_index) const;
    void fetch_outputs(int slot_index);
    void retire(int slot_index);
    void transfer(Array array, jetsum_access direction, FunctionRef<void(const Chunk &)> copy);

    GpuCall &call_;
    GpuWorkspace &workspace_;
    Flight &flight_;
    SmallList<Staged> staged_;
    bool is_in_flight_[staging_slots] = {};
    int next_slot_ = 0;
};

} // namespace jetsum
