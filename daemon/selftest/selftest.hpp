// Checks the GPU against the CPU. Each check runs in a child process, since on a board a memory mode that does not
// work can kill its process; see child.hpp for what that asks of the caller.
#pragma once

#include "daemon/common/json.hpp"
#include "daemon/selftest/trial.hpp"

namespace jetsum {

// Compiling device code on a board at its lowest clock can take a while.
constexpr double default_probe_seconds = 120;

// The GPU's name, driver, default memory mode and so on; or {"problem": why} if none is usable.
Json survey_gpu(double timeout_seconds);

// {"buffer_bytes_copied": N}, or {"problem": why}.
Json check_family(const std::string &family, jetsum_memory_mode memory, double timeout_seconds);

// For the daemon's start. Says what is wrong with a memory mode, or "" if it works or there is no usable GPU.
std::string quick_probe(jetsum_memory_mode memory, double timeout_seconds = default_probe_seconds);

} // namespace jetsum
