// What a task is given to run on the GPU. Everything is queued, in order, on one stream.
//
// A task reaches each operand in one of three ways, and need not know where it lives:
//   for_each_chunk()  a stretch at a time, in bounded memory: for whatever is passed over once
//   whole()           all at once, with its own strides
//   packed()          all at once, as a plain C array
// Outputs find their way back by the end of the call.
#pragma once

#include "libcore/base/timing.hpp"
#include "libcore/call/cpu_call.hpp"
#include "libcore/call/gpu_workspace.hpp"

#include <optional>

namespace jetsum {

struct LaunchShape {
    u32 blocks;
    u32 threads;
    u32 shared_bytes = 0; // dynamic
};

// Pinned memory that kernels write and the host reads after wait(). Old boards do not cache it: read it once.
template <typename T>
struct Mailbox {
    T *host;
    T *device;
};

// What an instruction on T counts for against the watchdog: the boards do FP64 at a thirty-second of the speed.
template <typename T>
constexpr double gpu_cost = Traits<T>::is_float && sizeof(T) == sizeof(f64) ? 32 : 1;

// Arrays are cut into the same number of items, each of array.count / items elements: one, a pixel, a row.
struct ChunkPlan {
    i64 items;
    double instructions_per_item; // for the watchdog, times gpu_cost
    i64 granule = 1;              // every chunk but the last is a multiple of this many items
    i64 halo = 0;                 // items that a kernel reads on either side of its own, in inputs
    i64 begin = 0;                // the items to visit; by default all
    i64 end = -1;
    i64 max_items = i64(1) << 30; // in a chunk
};

// Fewer than 2^31 elements of each array, unless one granule is more.
struct Chunk {
    i64 first;
    u32 count;
    // Each run starts at item `first`. An input's halo, as far as the array has one, is at negative indices
    // and past the count: reach it with advanced().
    View arrays[Operands::capacity];
};

// Whether kernels pass over an array once, or come back to it. The latter is kept out of uncached memory.
enum class Reuse { once, often };

class GpuCall : public HostCall {
public:
    GpuCall(jetsum_context &context, const std::shared_ptr<Gpu> &gpu, const Operands &operands, const Work &work,
            jetsum_timing &timing);
    ~GpuCall();

    GpuCall(const GpuCall &) = delete;
    GpuCall &operator=(const GpuCall &) = delete;

    Gpu &gpu() const { return *workspace_.gpu; }
    const GpuProperties &properties() const { return gpu().properties(); }
    jetsum_timing &timing() const { return timing_; }

    // Kernels

    // From kernels/*/MODULE.cu, as compiled for `dtype`. The names must be literals.
    Kernel kernel(const char *module, jetsum_dtype dtype, const char *name);

    template <typename Arguments>
    void launch(Kernel kernel, LaunchShape shape, const Arguments &arguments) {
        launch_with(kernel, shape, &arguments);
    }

    // How many blocks the whole GPU holds at once.
    u32 resident_blocks(Kernel kernel, u32 threads, u32 shared_bytes = 0) const;

    // How many items one launch may take and still end far inside the watchdog, at the lowest clock.
    i64 items_per_launch(double instructions_per_item) const;

    // Operands

    void for_each_chunk(const Operands &arrays, const ChunkPlan &plan, FunctionRef<void(const Chunk &)> launch_on);

    // The operand with `data` on the device. Ask once for each.
    Array whole(const Array &array, Reuse reuse = Reuse::once);

    template <typename T>
    T *packed(const Array &array, Reuse reuse = Reuse::once) {
        return reinterpret_cast<T *>(place(array, reuse, true).data);
    }

    // Copies a few elements of an input to the task's own memory, and may wait.
    void read(const Array &array, i64 first, i64 count, void *to);

    // The task's own device memory: aligned to 256 bytes, and valid until the call ends

    template <typename T>
    T *scratch(u64 count) {
        return static_cast<T *>(take_scratch(checked_bytes(count, sizeof(T))));
    }

    template <typename T>
    T *zeroed_scratch(u64 count) {
        T *memory = scratch<T>(count);
        zero(memory, size_t(count) * sizeof(T));
        return memory;
    }

    // `values` is ordinary memory, and may be reused at once.
    template <typename T>
    const T *upload(const T *values, u64 count) {
        T *memory = scratch<T>(count);
        copy_to_device(memory, values, size_t(count) * sizeof(T));
        return memory;
    }

    template <typename T>
    Mailbox<T> mailbox(u64 count) {
        const auto piece = workspace_.mailboxes.take(checked_bytes(count, sizeof(T)));
        return {reinterpret_cast<T *>(piece.block.host() + piece.offset),
                reinterpret_cast<T *>(piece.block.device() + piece.offset)};
    }

    void zero(void *device, size_t bytes);
    void copy_to_device(void *device, const void *host, size_t bytes);
    void copy_on_device(const View &from, const View &to, i64 count);
    void copy_to_host(void *host, const void *device, size_t bytes); // waits

    // Waits for all that is queued.
    void wait();

    // From here on the task has had effects of its own, such as a callback, and cannot be run again.
    void commit() { committed_ = true; }

    // For the framework

    void finish();
    // After a failure: whether running the task again, on the CPU, would give the right result.
    bool can_run_again() const;

private:
    friend class Staging;

    struct WriteBack {
        Array copy;
        Array original; // on the device if the GPU can reach it
        bool is_reachable;
        bool is_uncached;
    };

    void launch_with(Kernel kernel, LaunchShape shape, const void *arguments);
    void *take_scratch(size_t bytes);
    void begin_work();
    void queue_copy(const View &from, const View &to, i64 count);    // of packed runs
    void copy_elements(const View &from, const View &to, i64 count); // by a kernel

    // The operand at its device address, unless it has to be staged.
    std::optional<Array> reach(const Array &array);
    u8 *register_in_place(const Array &array);
    u8 *&device_side_of(const Storage &storage);
    Array place(const Array &array, Reuse reuse, bool must_be_packed);
    void write_back(const WriteBack &pending);
    void note_writes();

    CurrentContext current_;
    GpuWorkspace &workspace_;
    Operands operands_;
    jetsum_timing &timing_;
    Registration registrations_[Operands::capacity];
    int registration_count_ = 0;
    WriteBack write_backs_[Operands::capacity];
    int write_back_count_ = 0;
    u8 *device_sides_[Operands::capacity] = {}; // of each storage that is ready, by its first operand
    bool is_brief_;                             // and so timed by the host's clock
    std::optional<Stopwatch> since_launch_;
    bool busy_ = false; // something is queued that has not been waited for
    bool committed_ = false;
    bool wrote_host_memory_ = false;
    bool writes_in_place_ = false; // kernels write the caller's memory directly
    double packing_ms_ = 0;
};

} // namespace jetsum
