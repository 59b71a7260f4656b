#include "libcore/base/threads.hpp"

#include "libcore/base/float_mode.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace jetsum {
namespace {

// A new thread inherits the mask, so it is never open to a signal.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t asynchronous;
        sigfillset(&asynchronous);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
            sigdelset(&asynchronous, fault);
        }
        pthread_sigmask(SIG_SETMASK, &asynchronous, &callers_);
    }

    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &callers_, nullptr); }

    SignalsBlocked(const SignalsBlocked &) = delete;
    SignalsBlocked &operator=(const SignalsBlocked &) = delete;

private:
    sigset_t callers_;
};

std::atomic<unsigned> forks{0};

// The TK1, the one 32-bit board, takes idle cores offline and brings them back under load. On the others, a core that
// is offline is so by the power mode, and stays so.
bool wakes_offline_cpus() {
    utsname system = {};
    return uname(&system) == 0 && std::strncmp(system.machine, "armv7", 5) == 0;
}

// sched_getaffinity() leaves out the CPUs that are offline; this mask does not. 0 if it cannot be read.
int cpus_allowed_online_or_not() {
    char line[256];
    std::snprintf(line, sizeof line, "/proc/self/task/%ld/status", long(syscall(SYS_gettid)));
    const std::unique_ptr<FILE, int (*)(FILE *)> status(std::fopen(line, "re"), std::fclose);
    char digits[9];
    while (status && std::fgets(line, sizeof line, status.get()) != nullptr) {
        if (std::sscanf(line, "Cpus_allowed: %8[0-9a-f]", digits) == 1) {
            return std::min(__builtin_popcountl(std::strtoul(digits, nullptr, 16)), int(sysconf(_SC_NPROCESSORS_CONF)));
        }
    }
    return 0;
}

} // namespace

std::thread start_thread(const char *name, std::function<void()> body) {
    const SignalsBlocked blocked;
    return std::thread([name, body = std::move(body)] {
        pthread_setname_np(pthread_self(), name);
        const StandardFloatMode mode;
        body();
    });
}

unsigned fork_generation() {
    [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
    return forks.load(std::memory_order_relaxed);
}

int usable_cpus() {
    cpu_set_t mask;
    const int online = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
    return wakes_offline_cpus() ? std::max(online, cpus_allowed_online_or_not()) : online;
}

} // namespace jetsum
