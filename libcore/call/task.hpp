// How a kernel family runs a call. families/axpy.cpp is the short example.
//
// The entry point checks its arguments once, puts them in a Task, and submits it. From there the choice of
// back end, queueing, moving memory, timing and falling back to the CPU are the same for every family.
#pragma once

#include "libcore/base/dtype.hpp"
#include "libcore/call/operands.hpp"
#include "libcore/call/sizer.hpp"
#include "libcore/choice/work.hpp"

#include <new>

namespace jetsum {

class CpuCall;
class GpuCall;

// A task may run later, on another thread, so it holds copies of all it needs. It lives until its call has finished.
//
// On the GPU, run() only queues work. Whatever needs the results goes in GpuCall::on_completion(), and happens after
// one wait for the whole batch. A task that must wait for its own data, or that its data can make fail, says so in
// Work::is_barrier: no later call is launched until it has finished.
//
// If its run on the GPU fails it may be run again on the CPU: so change nothing outside the operands until the
// completion, or else call GpuCall::commit() first.
class Task {
public:
    virtual ~Task() = default;

    // Every array that it touches.
    virtual Operands operands() const = 0;
    virtual Work work() const = 0;
    // The most that run() takes, copies of operands included, with so many CPU threads.
    virtual Scratch scratch(u64 threads) const = 0;
    virtual void run(CpuCall &call) const = 0;
    virtual void run(GpuCall &call) const = 0;
};

// A stream keeps each queued task in this much memory of its own.
constexpr size_t largest_task_bytes = 2048;
using TaskMaker = FunctionRef<Task *(void *memory)>;

bool queues_calls(const jetsum_context *context);
void run_now(jetsum_context &context, const Task &task);
void run_later(jetsum_context &context, TaskMaker make_task);

// Refuses outputs that overlap other operands. Allocates nothing.
template <typename ConcreteTask>
void submit(jetsum_context *context, ConcreteTask task) {
    static_assert(sizeof task <= largest_task_bytes && alignof(ConcreteTask) <= alignof(std::max_align_t));
    if (queues_calls(context)) {
        run_later(*context, [&](void *memory) -> Task * { return new (memory) ConcreteTask(std::move(task)); });
    } else {
        run_now(*context, task);
    }
}

} // namespace jetsum
