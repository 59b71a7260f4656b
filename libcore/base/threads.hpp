// What the library must do to keep threads inside somebody else's process.
#pragma once

#include <functional>
#include <thread>

namespace jetsum {

// Starts a thread that takes none of the application's signals, in the standard floating-point mode.
std::thread start_thread(const char *name, std::function<void()> body);

// Changes in the child of a fork, where threads and the CUDA driver have not survived.
unsigned fork_generation();

// The number of CPUs in the affinity mask, counting those that a TK1 has put to sleep.
int usable_cpus();

} // namespace jetsum
