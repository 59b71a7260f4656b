// What the host and the kernels that compute a formula's values share.
#pragma once

#include "kernels/common/view.hpp"

namespace jetsum {

// A formula is computed this many neighbouring elements at a time, from an index that is a multiple of it.
constexpr u32 quad_length = 4;

constexpr u32 map_threads = 256;
constexpr u32 map_values_per_thread = 2 * quad_length;

struct MapArguments {
    View result;
    u64 count;
    u32 on_packets; // the result starts_on_packet()
};

} // namespace jetsum
