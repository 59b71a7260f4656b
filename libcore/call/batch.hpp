// The calls of one context or stream that are on the GPU and have not been waited for.
//
// A blocking call is a batch of one. On a stream, calls join the batch until something needs their results: the
// application, a call on the CPU, or a barrier. One wait then serves them all, and they complete in order.
//
// Every method ends the calls that it is done with. If one of them fails, the method ends the later ones as skipped,
// and throws; the batch is then empty. One thread at a time may use a batch.
#pragma once

#include "libcore/call/execution.hpp"

namespace jetsum {

class Batch {
public:
    explicit Batch(jetsum_context &context) : context_(context) {}

    // Runs a call to its end; or on a stream, if it can, only queues it on the GPU.
    void run(Execution &call);

    // Does as run() would, if that is certain to take only microseconds. Says whether it did.
    bool run_if_quick(Execution &call);

    // Completes the oldest `count` calls, and any others that it must wait for too.
    void complete(u64 count = ~u64(0));

    // Completes all of them, if that needs no wait.
    void complete_if_done();

    bool is_empty() const { return first_ == nullptr; }

private:
    struct KernelOfType {
        const KernelRow *kernel;
        jetsum_dtype dtype;
    };

    GpuWorkspace &workspace() const;
    void start_workspace(const std::shared_ptr<Gpu> &gpu);

    bool can_stay(const Execution &call, const Gpu &gpu) const;
    bool has_room_for(const Execution &call) const;
    bool has_compiled(const Work &work) const;

    void run_on(const std::shared_ptr<Gpu> *gpu, Execution &call);
    void mark_before(const Execution &call);
    void append(Execution &call) noexcept;
    void end_first(bool was_skipped = false) noexcept;

    // For a call that has not joined the batch. It is skipped if an earlier one fails.
    void complete_before(Execution &call);
    void fail_in_turn(Execution &call, const Error &error);

    // `last` is the last call that `wait` waits for.
    void complete_after(const Execution *last, FunctionRef<void()> wait);
    void recover(const Error &fault);
    void end_each_after(const Execution *end, FunctionRef<void(Execution &)> step);

    jetsum_context &context_;
    Execution *first_ = nullptr;
    Execution *last_ = nullptr;
    bool holds_storage_ = false; // since the last marker
    std::vector<KernelOfType> compiled_;
};

} // namespace jetsum
