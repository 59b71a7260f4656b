// The sizes that the integration kernels work in.
#pragma once

#include "kernels/common/portable.hpp"

namespace jetsum {

// These fix the order of the arithmetic: changing one changes the last bits of results.
constexpr u32 sample_lanes = 32;
constexpr u32 sample_leaf_length = 4096; // 128 terms a lane, which keeps an f32 Pair within 2^-35
constexpr u32 longest_short_row = 64;    // such a row is one thread's work
constexpr u32 areas_per_run = 8;         // neighbours that one lane takes, in a running integral
constexpr u32 leaves_per_stage = 256;    // of a running integral, whose starts are added up in two levels
constexpr u32 points_per_burst = 64;     // of a function, even; between additions to a lane's total
constexpr u32 fewest_points_per_lane = 32;
constexpr u32 most_points_per_lane = points_per_burst * points_per_burst;
constexpr u32 tiles_per_long_integral = 65536;

// These only affect speed.
constexpr u32 integrate_threads = 128;
constexpr u32 integrand_blocks = 4; // on a multiprocessor; few, so that an expression's constants stay in registers
constexpr u32 samples_in_flight = 16;
constexpr u32 areas_in_flight = 8;
constexpr u32 integrate_join_threads = 256;

} // namespace jetsum
