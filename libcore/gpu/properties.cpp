#include "libcore/gpu/properties.hpp"

#include "libcore/base/error.hpp"

#include <cstdlib>
#include <cstring>

namespace jetsum {
namespace {

constexpr int xavier = 72; // the first Tegra whose GPU sees the CPU's caches

// An old driver answers an attribute that it does not know with an error.
int attribute(cuda::Device device, cuda::Attribute which, int if_unknown) {
    int value = 0;
    return cuda::api().device_attribute(&value, which, device) == cuda::success ? value : if_unknown;
}

jetsum_memory_mode best_mode(const GpuProperties &gpu) {
    if (!gpu.integrated) {
        return JETSUM_MEMORY_DEVICE;
    }
    if (gpu.compute_capability >= xavier) {
        return JETSUM_MEMORY_MAPPED;
    }
    // Before Xavier, pinned memory is uncached for the CPU too.
    return gpu.has_managed_memory ? JETSUM_MEMORY_MANAGED : JETSUM_MEMORY_DEVICE;
}

} // namespace

GpuProperties read_properties(cuda::Device device) {
    const cuda::Api &api = cuda::api();
    GpuProperties gpu = {};
    size_t memory_bytes = 0;
    cuda::check(api.device_name(gpu.name, sizeof gpu.name - 1, device), "read the GPU's name");
    cuda::check(api.driver_version(&gpu.driver_version), "read the driver's version");
    cuda::check(api.device_memory(&memory_bytes, device), "read the GPU's memory size");
    gpu.memory_bytes = memory_bytes;
    gpu.compute_capability = 10 * attribute(device, cuda::compute_capability_major, 0) +
                             attribute(device, cuda::compute_capability_minor, 0);
    gpu.multiprocessors = u32(attribute(device, cuda::multiprocessor_count, 1));
    gpu.threads_per_multiprocessor = u32(attribute(device, cuda::max_threads_per_multiprocessor, 2048));
    gpu.l2_bytes = u32(attribute(device, cuda::l2_cache_size, 128 << 10));
    gpu.integrated = attribute(device, cuda::integrated, 0) != 0;
    gpu.warp_size = attribute(device, cuda::threads_per_warp, 0);
    gpu.registers_per_block = attribute(device, cuda::max_registers_per_block, 0);
    gpu.registers_per_multiprocessor = attribute(device, cuda::max_registers_per_multiprocessor, 0);
    gpu.shared_bytes_per_block = attribute(device, cuda::max_shared_memory_per_block, 0);
    gpu.shared_bytes_per_multiprocessor = attribute(device, cuda::max_shared_memory_per_multiprocessor, 0);
    // A Tegra's driver answers these two, but wrongly.
    gpu.memory_clock_khz = gpu.integrated ? 0 : attribute(device, cuda::memory_clock_rate, 0);
    gpu.memory_bus_bits = gpu.integrated ? 0 : attribute(device, cuda::memory_bus_width, 0);
    gpu.has_managed_memory = attribute(device, cuda::managed_memory, 0) != 0;
    gpu.has_host_registration = api.host_register != nullptr &&
                                attribute(device, cuda::host_register_supported, 0) != 0 &&
                                (!gpu.integrated || gpu.compute_capability >= xavier);
    return gpu;
}

MemoryPolicy choose_memory_policy(const GpuProperties &gpu, jetsum_memory_mode wanted) {
    const jetsum_memory_mode mode = wanted == JETSUM_MEMORY_AUTO ? best_mode(gpu) : wanted;
    if (mode == JETSUM_MEMORY_MANAGED && !gpu.has_managed_memory) {
        fail(JETSUM_ERROR_NO_GPU, "%s has no managed memory: use the memory mode device or mapped", gpu.name);
    }
    const bool mapped = mode == JETSUM_MEMORY_MAPPED;
    return {mode, mapped && gpu.has_host_registration, mapped};
}

const char *name_of_memory_mode(jetsum_memory_mode mode) {
    static const char *const names[] = {"auto", "device", "mapped", "managed"};
    return names[mode];
}

jetsum_memory_mode memory_mode_from_environment() {
    const char *name = std::getenv("JETSUM_MEMORY");
    if (name == nullptr || *name == '\0') {
        return JETSUM_MEMORY_AUTO;
    }
    for (jetsum_memory_mode mode = JETSUM_MEMORY_AUTO; mode <= JETSUM_MEMORY_MANAGED; ++mode) {
        if (std::strcmp(name, name_of_memory_mode(mode)) == 0) {
            return mode;
        }
    }
    refuse("JETSUM_MEMORY is \"%s\": it must be auto, device, mapped or managed", name);
}

} // namespace jetsum
