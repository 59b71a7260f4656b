// Linked into every module that is compiled for the host.
#include "tests/simulator/machine.hpp"

#include <cstdint>

namespace jetsum::simulator {

// A module's zero-initialised data is its kernels' static shared memory, and nothing else.
extern "C" __attribute__((visibility("hidden"))) unsigned char __bss_start[];
extern "C" __attribute__((visibility("hidden"))) unsigned char _end[];
__attribute__((section(".data"))) Machine *machine = nullptr;

// Exported so that it is kept: lld gives __bss_start no useful value in a module without such data.
__attribute__((visibility("default"))) unsigned spare_shared_word;

extern "C" __attribute__((visibility("default"))) void jetsum_simulator_prepare(Machine *launching) {
    machine = launching;
    const auto first_word = (reinterpret_cast<std::uintptr_t>(__bss_start) + 3) / 4 * 4;
    const auto end = reinterpret_cast<std::uintptr_t>(_end);
    for (std::uintptr_t word = first_word; word + 4 <= end; word += 4) {
        *reinterpret_cast<unsigned *>(word) = poison_word;
    }
}

} // namespace jetsum::simulator
