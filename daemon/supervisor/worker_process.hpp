// The worker, as the supervisor sees it.
#pragma once

#include "daemon/supervisor/child_process.hpp"
#include "daemon/worker/channel.hpp"

#include <array>
#include <utility>

namespace jetsum {

class WorkerProcess {
public:
    // `locks` are the spool's, which the worker keeps open.
    WorkerProcess(const std::string &spool_root, const std::array<int, 2> &locks)
        : WorkerProcess(spool_root, locks, make_sockets()) {}

    const Channel &channel() const { return channel_; }
    pid_t pid() const { return process_.pid(); }

    // Lets an idle worker shut the driver down in order.
    void dismiss();

    // Says how it ended.
    std::string kill() { return process_.stop(); }

private:
    using Sockets = std::pair<FileDescriptor, FileDescriptor>;

    static Sockets make_sockets();
    WorkerProcess(const std::string &spool_root, const std::array<int, 2> &locks, Sockets sockets);

    Channel channel_;
    ChildProcess process_;
};

} // namespace jetsum
