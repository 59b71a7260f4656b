// What a test can ask of the simulated driver. Each of these opens libcuda.so.1, as the library does, so the
// simulator's folder must be on LD_LIBRARY_PATH.
#pragma once

#include <cstdint>
#include <dlfcn.h>

namespace jetsum::simulator {

struct Counters {
    std::uint64_t bytes_to_device;
    std::uint64_t bytes_to_host;
    std::uint64_t bytes_on_device;
    std::uint64_t launches;
    std::uint64_t allocations; // of every kind, registrations included
    std::uint64_t modules_loaded;
    std::uint64_t live_allocations;
    std::uint64_t live_handles; // streams, events and modules
    std::uint64_t live_bytes;   // allocated by the driver
    std::uint64_t waits;        // for a stream or an event; queries that go on until it is reached count as one
    std::uint64_t sleeps;       // those of the waits that would leave the core free
    std::uint64_t attachments;  // of managed memory, to a stream or to the host
};

template <typename Function>
Function *driver_symbol(const char *name) {
    void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver != nullptr ? reinterpret_cast<Function *>(dlsym(driver, name)) : nullptr;
}

// False on a real driver, or with none.
inline bool is_present() {
    return driver_symbol<void(Counters *)>("jetsum_simulator_counters") != nullptr;
}

// Since the process started.
inline Counters counters() {
    Counters result{};
    driver_symbol<void(Counters *)>("jetsum_simulator_counters")(&result);
    return result;
}

// Replaces the fault, which starts as $JETSUM_SIMULATE_FAULT. N counts from 1, and from this call.
//   ""                 none
//   "stub"             the toolkit's stub library
//   "no_device"        as for a user outside group video
//   "not_supported"    the same, as some releases report it: error 801
//   "no_compiler"      the PTX compiler's library is missing
//   "out_of_memory:N"  the Nth allocation fails, and all after it
//   "sticky:N"         the Nth launch faults, and every later call fails
//   "hang:N"           the Nth launch never ends
//   "stale_managed"    kernels find zeros at the start of their managed arrays
//   "stale_mapped"     the same for pinned and registered arrays
inline void inject(const char *fault) {
    driver_symbol<void(const char *)>("jetsum_simulator_inject")(fault);
}

} // namespace jetsum::simulator
