// What a GPU is like, and the memory policy that follows from it.
#pragma once

#include "jetsum/core.h"
#include "kernels/common/portable.hpp"
#include "libcore/gpu/driver.hpp"

namespace jetsum {

struct GpuProperties {
    char name[128];
    int compute_capability; // 62 for 6.2
    int driver_version;
    u32 multiprocessors;
    u32 threads_per_multiprocessor;
    int warp_size;
    int registers_per_block;
    int registers_per_multiprocessor;
    int shared_bytes_per_block;
    int shared_bytes_per_multiprocessor;
    int memory_clock_khz; // 0 on a Tegra, as is the next
    int memory_bus_bits;
    u32 l2_bytes;
    u64 memory_bytes;
    bool integrated;
    bool has_managed_memory;
    bool has_host_registration;
};

GpuProperties read_properties(cuda::Device device);

struct MemoryPolicy {
    jetsum_memory_mode mode; // how buffers are allocated
    bool registers_in_place; // the caller's memory is shown to the GPU where it is, not staged
    bool copies_for_reuse;   // the GPU does not cache shared memory, so what it rereads is copied first
};

// `wanted` may be JETSUM_MEMORY_AUTO. Throws if the GPU cannot do that mode.
MemoryPolicy choose_memory_policy(const GpuProperties &gpu, jetsum_memory_mode wanted);

const char *name_of_memory_mode(jetsum_memory_mode mode);

// The mode that $JETSUM_MEMORY names, or JETSUM_MEMORY_AUTO.
jetsum_memory_mode memory_mode_from_environment();

} // namespace jetsum
