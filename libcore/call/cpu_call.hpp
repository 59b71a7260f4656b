// What a task is given to run on the CPU. Its operands' `data` is up to date, and Array::view() reaches it.
#pragma once

#include "libcore/base/arena.hpp"
#include "libcore/call/task.hpp"
#include "libcore/cpu/thread_pool.hpp"

namespace jetsum {

// The part that a task on the GPU has too.
class HostCall {
public:
    explicit HostCall(jetsum_context &context);

    ThreadPool &threads() const;

    // Uninitialised, aligned to 256 bytes, and valid until the call ends. Not from the pool's threads.
    template <typename T>
    T *host_scratch(u64 count) {
        return static_cast<T *>(take_host_scratch(checked_bytes(count, sizeof(T))));
    }

protected:
    jetsum_context &context_;

private:
    void *take_host_scratch(size_t bytes);
};

class CpuCall : public HostCall {
public:
    using HostCall::HostCall;

    // An operand as a plain C array: itself if it is one, or else a copy, which an output gets back when the
    // call succeeds.
    template <typename T>
    T *packed(const Array &array) {
        return static_cast<T *>(packed_bytes(array));
    }

    // Copies elements of an operand to the task's own memory.
    void read(const Array &array, i64 first, i64 count, void *to) const;

    // As on the GPU, so that one template serves both. Here the work is already done.
    template <typename Action>
    void on_completion(const Action &action) {
        action();
    }

    template <typename Result>
    void will_write(const Result * /*result*/) {}

    // For the framework.
    void finish();

private:
    void *packed_bytes(const Array &array);

    struct WriteBack {
        const Array *array;
        const void *copy;
    };

    SmallList<WriteBack> write_backs_;
};

// gather() and scatter(), shared among the pool's threads.
void gather_in_parallel(ThreadPool &threads, const View &from, i64 count, void *to);
void scatter_in_parallel(ThreadPool &threads, const void *from, i64 count, const View &to);

} // namespace jetsum
