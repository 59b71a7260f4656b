// A process of the supervisor's own. It never outlives the supervisor, nor this object.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace jetsum {

class ChildProcess {
public:
    // Forks. What `body` returns is the child's exit status.
    explicit ChildProcess(const std::function<int()> &body);
    ChildProcess(const ChildProcess &) = delete;
    ChildProcess &operator=(const ChildProcess &) = delete;
    ~ChildProcess() { stop(); }

    pid_t pid() const { return pid_; }
    bool has_ended();
    bool has_succeeded() const { return wait_status_ == 0; }

    // Gives it that long to end by itself, and then kills it. Says how it ended: "was killed by signal 11 (...)".
    std::string stop(double grace_ms = 0);

private:
    pid_t pid_;
    std::optional<int> wait_status_;
};

} // namespace jetsum
