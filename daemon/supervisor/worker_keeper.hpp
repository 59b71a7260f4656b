// Sees to it that there is a worker: starts one, notices its death, and starts the next.
#pragma once

#include "daemon/config/settings.hpp"
#include "daemon/spool/lock.hpp"
#include "daemon/supervisor/event_loop.hpp"
#include "daemon/supervisor/gpu_scout.hpp"
#include "daemon/supervisor/worker_process.hpp"

namespace jetsum {

class WorkerKeeper {
public:
    WorkerKeeper(const Spool &spool, const Settings &settings, EventLoop &loop, const SpoolLock &lock)
        : spool_(spool), settings_(settings), loop_(loop), lock_(lock) {}

    // Starts a worker if there is none, unless the last one died too recently; and looks for a missing GPU.
    void ensure_started();
    double next_due() const;

    // To take a new job.
    bool is_ready() const { return is_ready_ && !scout_.is_awaited(); }
    void send(const Message &message) const;

    // Never waits. Messages about the worker itself are dealt with here.
    std::optional<Message> receive();

    // How a ready worker ended, if it has, and not by our doing.
    std::optional<std::string> take_death() { return std::exchange(death_, std::nullopt); }

    void kill();
    void dismiss();

    // Like dismiss(), but it does not wait, and leaves the worker time to save its suspended jobs.
    void retire();
    double retirement_due() const;
    bool is_gone() const { return !process_; }

    // For a job that asks for it. No worker is ready until the answer has come.
    void look_for_gpu() { scout_.look_now(); }

    // A new worker would have the GPU, and this one has not.
    bool has_missed_gpu() const { return has_missed_gpu_; }

    // Has the next worker probe the GPU again.
    void forget_probe() { device_ = Json(); }

    const Json &device() const { return device_; } // as a worker described it, or null
    Json pid() const { return process_ ? Json(process_->pid()) : Json(); }
    int failed_starts() const { return failed_starts_; }

private:
    void note_ready(const Json &device);
    void note_death();
    void note_failed_start(const std::string &cause);

    const Spool &spool_;
    const Settings &settings_;
    EventLoop &loop_;
    const SpoolLock &lock_;
    std::optional<WorkerProcess> process_;
    EventSource source_; // declared later, so that it goes before its descriptor
    bool is_ready_ = false;
    bool has_suspended_ = false; // any job, ever
    std::optional<double> retire_by_;
    GpuScout scout_;
    bool has_missed_gpu_ = false;
    std::optional<std::string> death_;
    Json device_;
    int failed_starts_ = 0;
    double start_at_ = 0;
};

} // namespace jetsum
