// Finds out, as the first worker starts, how the GPU can be trusted to work.
#pragma once

#include "daemon/common/json.hpp"
#include "jetsum.h"

#include <string>

namespace jetsum {

struct DeviceChoice {
    jetsum_backend backend = JETSUM_BACKEND_AUTO; // unless it is `auto`, it overrides every job's
    jetsum_memory_mode memory = JETSUM_MEMORY_AUTO;
    bool gpu_is_broken = false;
    bool has_gpu = false; // known once the driver has been started
    std::string note;     // what the probe found, if it found something wrong
};

// Probes in child processes, unless `earlier` holds what start_device() gave an earlier worker. Call it before any
// thread or the driver starts.
DeviceChoice choose_device(jetsum_backend configured, const Json &earlier);

// Starts the driver, so that no job pays for that, and describes the outcome.
Json start_device(jetsum_context *context, DeviceChoice &choice);

// The scout's whole work. A driver that has failed to start never tries again, so this needs a process of its own.
bool is_gpu_usable();

} // namespace jetsum
