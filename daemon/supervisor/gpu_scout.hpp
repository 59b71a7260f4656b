// Looks for a GPU that was not there, or did not work, when the worker started: at boot the driver may come later than
// the daemon. Each look is a short-lived process, so the worker and its jobs are disturbed only once there is a GPU.
#pragma once

#include "daemon/supervisor/child_process.hpp"

namespace jetsum {

class GpuScout {
public:
    // Looks grow rarer for as long as the GPU is missing.
    void set_missing(bool is_missing);

    // For a job that asks for the GPU. Jobs then wait for the answer, unless the last one was slow to come.
    void look_now();
    bool is_awaited() const;

    // True once, when a look has found the GPU.
    bool attend();
    double next_due() const;

private:
    bool is_missing_ = false;
    std::optional<ChildProcess> child_;
    int looks_ = 0;
    double look_at_ = 0;
    double started_at_ = 0;
    double last_look_ms_ = 0;
    double awaited_until_ = 0;
};

} // namespace jetsum
