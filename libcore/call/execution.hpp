// One call, from the choice of its back end to the record of its timing. A Batch takes it through these steps.
#pragma once

#include "libcore/call/gpu_workspace.hpp"
#include "libcore/call/task.hpp"

namespace jetsum {

class Chooser;

class Execution {
public:
    // Checks the task as a whole.
    Execution(jetsum_context &context, const Task &task);
    virtual ~Execution();

    Execution(const Execution &) = delete;
    Execution &operator=(const Execution &) = delete;

    const Operands &operands() const { return operands_; }
    const Work &work() const { return work_; }
    bool is_on_gpu() const { return flight_ != nullptr; }
    Flight &flight() const { return *flight_; }

    // Null for the CPU. May start the driver, unless the back end is the CPU or the work is small.
    const std::shared_ptr<Gpu> *choose_gpu();

    // Work of some microseconds, which is timed by the host's clock.
    bool is_brief(const GpuProperties &gpu) const;

    void run_on_cpu();

    // `keeps_plain` lets later calls of the batch share its copies of the caller's memory, and spares it a wait.
    void enqueue(GpuWorkspace &workspace, bool keeps_plain);
    // Once the GPU is done with the call. Returns timed_ms(), the kernels' time by events.
    double collect_times();
    double timed_ms() const { return is_brief_ ? 0 : timing_.kernel_ms; }
    // Takes the call's share of a wait.
    void complete(double waited_ms);
    // Forgets what a call on the application's stream would have timed.
    void leave_running() { timing_.kernel_ms = 0; }

    // Has the CPU take over after a failure of the GPU, if that is allowed and safe.
    void fall_back_or_throw(const Error &error);

    // The last step. A call that failed has taken its time too, but one that was skipped is not recorded.
    void end(bool was_skipped = false) noexcept;

    Execution *next = nullptr; // in its batch

private:
    // After end(), nothing touches the call again.
    virtual void ended() noexcept {}

    Chooser &chooser() const;
    Traffic traffic_for(const Gpu *gpu) const;
    bool could_run_again() const;

    jetsum_context &context_;
    const Task &task_;
    const Operands given_;    // formulas among them
    const Operands operands_; // all in memory
    const Work work_;
    const jetsum_backend backend_; // as far as the context and the arguments settle it
    Traffic traffic_;
    jetsum_timing timing_ = {};
    Flight *flight_ = nullptr;
    bool is_brief_ = false;
    bool succeeded_ = false;
    Error fallback_;
};

} // namespace jetsum
