// Start-up, the device's attributes, and its one context.
#include "tests/simulator/driver/board.hpp"
#include "tests/simulator/driver/call.hpp"

#include <cstdio>
#include <unistd.h>

namespace jetsum::simulator {
namespace {

cuda::Context the_context() {
    static char handle;
    return reinterpret_cast<cuda::Context>(&handle);
}

cuda::Result check_device(cuda::Device device) {
    const Call call(Call::needs_init);
    if (call.failure()) {
        return call.failure();
    }
    return device == 0 ? cuda::success : cuda::invalid_device;
}

cuda::Result retain_primary_context(cuda::Context *context, cuda::Device device) {
    *context = the_context();
    return check_device(device);
}

// Negative for an attribute that the board's driver does not know.
int attribute_value(int attribute) {
    switch (attribute) {
    case cuda::max_threads_per_block:
        return max_threads_per_block;
    case cuda::max_shared_memory_per_block:
        return max_shared_bytes_per_block;
    case cuda::max_registers_per_block:
        return board().registers_per_block;
    case cuda::max_registers_per_multiprocessor:
        return 65536;
    case cuda::threads_per_warp:
        return 32;
    case cuda::memory_clock_rate: // a Tegra's driver gives the like of these wrong figures
        return board().integrated ? 13000 : 7000000;
    case cuda::memory_bus_width:
        return board().integrated ? 64 : 256;
    case cuda::multiprocessor_count:
        return board().multiprocessors;
    case cuda::integrated:
        return board().integrated;
    case cuda::can_map_host_memory:
    case cuda::managed_memory:
        return 1;
    case cuda::l2_cache_size:
        return board().l2_kib * 1024;
    case cuda::max_threads_per_multiprocessor:
        return board().threads_per_multiprocessor;
    case cuda::compute_capability_major:
        return board().compute_capability / 10;
    case cuda::compute_capability_minor:
        return board().compute_capability % 10;
    case cuda::max_shared_memory_per_multiprocessor:
        return board().shared_kib_per_multiprocessor * 1024;
    case cuda::host_register_supported:
        return board().driver_version < 9000 ? -1 : board().can_register_host_memory();
    default:
        return -1;
    }
}

} // namespace

JETSUM_DRIVER_CALL cuInit(unsigned flags) {
    const Call call(Call::needs_nothing);
    if (call.failure()) {
        return call.failure();
    }
    if (flags != 0) {
        return cuda::invalid_value;
    }
    if (fault_strikes("stub")) {
        return cuda::stub_library;
    }
    if (fault_strikes("no_device")) {
        return cuda::no_device;
    }
    if (fault_strikes("not_supported")) {
        return cuda::not_supported;
    }
    initialised_process = getpid();
    return cuda::success;
}

JETSUM_DRIVER_CALL cuDriverGetVersion(int *version) {
    *version = board().driver_version;
    return cuda::success;
}

JETSUM_DRIVER_CALL cuGetErrorString(cuda::Result code, const char **text) {
    switch (code) {
    case cuda::invalid_value:
        *text = "invalid argument";
        break;
    case cuda::out_of_memory:
        *text = "out of memory";
        break;
    case cuda::not_initialized:
        *text = "initialization error";
        break;
    case cuda::illegal_address:
        *text = "an illegal memory access was encountered";
        break;
    default: // as an old driver answers for a code that is newer than itself
        *text = nullptr;
        return cuda::invalid_value;
    }
    return cuda::success;
}

JETSUM_DRIVER_CALL cuDeviceGet(cuda::Device *device, int ordinal) {
    *device = ordinal;
    return check_device(ordinal);
}

JETSUM_DRIVER_CALL cuDeviceGetName(char *name, int capacity, cuda::Device device) {
    std::snprintf(name, capacity, "%s", board().name);
    return check_device(device);
}

JETSUM_DRIVER_CALL cuDeviceGetAttribute(int *value, int attribute, cuda::Device device) {
    if (attribute_value(attribute) < 0) {
        return cuda::invalid_value;
    }
    *value = attribute_value(attribute);
    return check_device(device);
}

JETSUM_DRIVER_CALL cuDeviceTotalMem_v2(std::size_t *bytes, cuda::Device device) {
    *bytes = static_cast<std::size_t>(board().memory_mib) << 20;
    return check_device(device);
}

// An indirect function, so that dlsym() finds nothing where the board's driver is older than CUDA 7.
extern "C" decltype(&retain_primary_context) resolve_primary_context_retain() {
    return board().driver_version >= 7000 ? retain_primary_context : nullptr;
}
JETSUM_DRIVER_CALL cuDevicePrimaryCtxRetain(cuda::Context *context, cuda::Device device)
    __attribute__((ifunc("resolve_primary_context_retain")));

JETSUM_DRIVER_CALL cuCtxPushCurrent_v2(cuda::Context context) {
    const Call call(Call::needs_init);
    if (call.failure()) {
        return call.failure();
    }
    if (context != the_context()) {
        return cuda::invalid_context;
    }
    ++context_depth;
    return cuda::success;
}

JETSUM_DRIVER_CALL cuCtxPopCurrent_v2(cuda::Context *context) {
    const Call call(Call::needs_init);
    if (call.failure()) {
        return call.failure();
    }
    if (context_depth == 0) {
        broken_rule("a context was popped that was never pushed");
    }
    --context_depth;
    if (context != nullptr) {
        *context = the_context();
    }
    return cuda::success;
}

JETSUM_DRIVER_CALL cuCtxCreate_v2(cuda::Context *context, unsigned /*flags*/, cuda::Device device) {
    const cuda::Result result = retain_primary_context(context, device);
    return result != cuda::success ? result : cuCtxPushCurrent_v2(*context);
}

JETSUM_DRIVER_CALL cuCtxGetCurrent(cuda::Context *context) {
    *context = context_depth > 0 ? the_context() : nullptr;
    return Call(Call::needs_init).failure();
}

} // namespace jetsum::simulator
