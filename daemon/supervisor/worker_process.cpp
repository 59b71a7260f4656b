// Starts the worker.
#include "daemon/supervisor/worker_process.hpp"

#include "daemon/common/error.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace jetsum {
namespace {

constexpr double dismissal_grace_ms = 2000;

// When memory runs out, the kernel should take the worker and leave the supervisor.
void offer_to_out_of_memory_killer() {
    const FileDescriptor file(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
    if (file && ::write(file.get(), "500", 3) < 0) {
        return; // it is only a preference
    }
}

int become_worker(const std::string &spool_root, int socket, const std::array<int, 2> &locks) {
    // A terminal or a service manager may signal the whole group, but the supervisor decides when a job stops.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        std::signal(signal, SIG_IGN);
    }
    sigset_t none{};
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    for (const char *variable : {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"}) {
        ::unsetenv(variable);
    }
    offer_to_out_of_memory_killer();

    // By way of higher numbers, since any of them may now have the one that the channel needs.
    for (const int lock : locks) {
        ::fcntl(lock, F_DUPFD, worker_channel_descriptor + 1);
    }
    if (::dup2(::fcntl(socket, F_DUPFD_CLOEXEC, worker_channel_descriptor + 1), worker_channel_descriptor) >= 0) {
        // This very program, even if an upgrade has replaced its file.
        ::execl("/proc/self/exe", "jetsumd", worker_argument, spool_root.c_str(), nullptr);
    }
    return 127;
}

} // namespace

WorkerProcess::Sockets WorkerProcess::make_sockets() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw_system_error("cannot make a socket for the worker");
    }
    return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

WorkerProcess::WorkerProcess(const std::string &spool_root, const std::array<int, 2> &locks, Sockets sockets)
    : channel_(std::move(sockets.first)),
      process_([&] { return become_worker(spool_root, sockets.second.get(), locks); }) {}

void WorkerProcess::dismiss() {
    channel_.stop_sending();
    process_.stop(dismissal_grace_ms);
}

} // namespace jetsum
