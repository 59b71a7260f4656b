// What the choice of back end, and the framework, need to know of a call.
#pragma once

#include "libcore/table/kernel_row.hpp"

namespace jetsum {

struct Work {
    const KernelRow *kernel = nullptr; // its calls' times follow one curve; null for mere bookkeeping
    jetsum_dtype dtype = 0;
    double instructions = 0; // roughly, for the whole call; calibration files measure size in them
    double rounds = 1;       // equal parts that must come one after another, each with a launch of its own
    bool cpu_only = false;   // it runs there whatever the back end
    bool in_place = false;   // an output may be the very same view as an input
    bool is_barrier = false; // on the GPU it waits for its own data, or that data can make it fail
    u64 generated_code = 0;  // tells one formula or expression from another; 0 without any

    const char *kind() const { return kernel != nullptr ? kernel->names.in_files : ""; }
    double instructions_per_round() const { return instructions / rounds; }
};

// The copies that a call would cause. One that serves later calls too counts in part, by its `share`.
struct Traffic {
    struct Move {
        double bytes = 0;
        double share = 0;
    };

    double all_bytes = 0;
    double plain_bytes = 0; // in the application's own memory, which every call on the GPU must carry or pin
    Move for_gpu;
    Move for_cpu;
    Move to_attach; // managed memory, which is not copied but changes hands
    Move to_detach;
    double share_of_compile = 0; // of generated code, if that is still to come
};

} // namespace jetsum
