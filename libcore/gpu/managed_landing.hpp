// Results on their way to the caller's own memory usually land in pinned memory. Before Xavier the CPU does not cache
// that, and a Nano reads it at 0.17 GB/s, so there they land in managed memory.
#pragma once

#include "libcore/base/error.hpp"
#include "libcore/gpu/gpu.hpp"

namespace jetsum {

inline bool precedes_xavier(const GpuProperties &gpu) {
    return gpu.integrated && gpu.compute_capability < 72;
}

// Below 16 KiB, two changes of attachment would take longer than the uncached reads. Nothing can be attached to a
// default stream, and a user who has turned managed memory off may have had a reason.
inline bool lands_in_managed_memory(const Gpu &gpu, cuda::Stream stream, size_t bytes) {
    constexpr std::uintptr_t last_default_stream = 2; // NULL, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD
    return gpu.policy().mode == JETSUM_MEMORY_MANAGED && precedes_xavier(gpu.properties()) && bytes > (16 << 10) &&
           reinterpret_cast<std::uintptr_t>(stream) > last_default_stream;
}

class ManagedLanding {
public:
    ManagedLanding() = default;
    explicit ManagedLanding(size_t bytes) : memory_(DeviceBlock::managed(bytes)) {}

    u8 *host() const { return memory_.device(); }
    size_t size() const { return memory_.size(); }

    // Queues a copy to `offset`. The CPU may touch none of the block until `stream` has done it.
    void receive(size_t offset, const u8 *device, size_t bytes, cuda::Stream stream) const {
        const cuda::Api &api = cuda::api();
        cuda::check(api.stream_attach(stream, address_of(host()), 0, cuda::attach_single), "attach managed memory");
        cuda::check(api.copy_on_device(address_of(host() + offset), address_of(device), bytes, stream),
                    "copy from the GPU");
        cuda::check(api.stream_attach(stream, address_of(host()), 0, cuda::attach_host), "detach managed memory");
    }

private:
    DeviceBlock memory_;
};

} // namespace jetsum
