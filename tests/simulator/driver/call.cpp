// The checks on entry to a driver call, and the control API of control.hpp.
#include "tests/simulator/driver/call.hpp"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace jetsum::simulator {
namespace {

constexpr const char *fault_names[] = {
    "",       "stub", "no_device",     "not_supported", "no_compiler", "out_of_memory",
    "sticky", "hang", "stale_managed", "stale_mapped"};

struct Fault {
    const char *name;
    long turns_left;
};

Fault parse_fault(const char *text) {
    const std::size_t length = std::strcspn(text, ":");
    for (const char *name : fault_names) {
        if (std::strlen(name) == length && std::strncmp(name, text, length) == 0) {
            return {name, text[length] == ':' ? std::strtol(text + length + 1, nullptr, 10) : 1};
        }
    }
    broken_rule("there is no fault named %s", text);
}

Fault &fault() {
    const char *from_environment = std::getenv("JETSUM_SIMULATE_FAULT");
    static Fault injected = parse_fault(from_environment != nullptr ? from_environment : "");
    return injected;
}

__attribute__((format(printf, 1, 0))) void report(const char *format, std::va_list arguments) {
    char message[512];
    std::vsnprintf(message, sizeof message, format, arguments);
    std::fprintf(stderr, "simulated CUDA: %s\n", message);
}

std::mutex driver_mutex;

} // namespace

Counters totals;
cuda::Result sticky_error = cuda::success;
int initialised_process = 0;
thread_local int context_depth = 0;

void broken_rule(const char *format, ...) {
    std::va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    std::abort();
}

cuda::Result refuse(cuda::Result code, const char *format, ...) {
    std::va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    return code;
}

Call::Call(Needs needs, const char *name) {
    // Before the lock, which a thread of the parent may have held at the fork.
    if (initialised_process != 0 && initialised_process != getpid()) {
        failure_ = cuda::not_initialized;
        return;
    }
    lock_ = std::unique_lock<std::mutex>(driver_mutex);
    if (needs != needs_nothing && initialised_process == 0) {
        failure_ = cuda::not_initialized;
    } else if (needs == needs_context) {
        if (context_depth == 0) {
            broken_rule("%s was called with no current context", name);
        }
        failure_ = sticky_error;
    }
}

bool fault_strikes(const char *name) {
    Fault &injected = fault();
    if (std::strcmp(injected.name, name) != 0) {
        return false;
    }
    injected.turns_left = std::max(injected.turns_left - 1, 0L);
    return injected.turns_left == 0;
}

extern "C" __attribute__((visibility("default"))) void jetsum_simulator_counters(Counters *result) {
    const Call call(Call::needs_nothing);
    *result = totals;
}

extern "C" __attribute__((visibility("default"))) void jetsum_simulator_inject(const char *text) {
    const Call call(Call::needs_nothing);
    fault() = parse_fault(text);
}

} // namespace jetsum::simulator
