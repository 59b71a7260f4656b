// How the GPU lays out Slater integrals, and its tuning numbers.
//
// For one lambda, all the integrals form a matrix product: densities by potentials. A panel is 64 neighbouring pairs'
// densities or potentials, stored point by point, and a tile is the 64 x 64 product of two panels. A tile that a list
// asks enough of is computed whole, and read from then on. Every other integral gets a thread of its own.
#pragma once

#include "kernels/slater/slater.hpp"

namespace jetsum {

constexpr u32 panel_width = 64;
constexpr u32 tile_length = panel_width * panel_width;
constexpr u32 points_per_stage = 16;    // that a tile's block holds in shared memory; panels are padded to it
constexpr u32 points_per_stretch = 256; // summed in registers before they join the total, which bounds rounding
constexpr u32 tile_threads = 64;        // each with 8 x 8 of the tile
constexpr u32 list_threads = 256;
constexpr u32 demand_for_tile = 48; // about as many lone integrals cost as much as a tile
constexpr u32 no_tile = 0xffffffff;
constexpr u32 no_lambda = 0xffffffff;

struct TileGrid {
    u32 panels;       // along each side
    u32 lambda_count; // that have tiles

    JETSUM_INLINE u32 tiles() const { return lambda_count * panels * panels; }

    JETSUM_INLINE u32 tile_of(const SlaterRow &row) const {
        const u32 potential_panel = row.lambda * panels + pair_index(row.b, row.d) / panel_width;
        return row.lambda < lambda_count ? potential_panel * panels + pair_index(row.a, row.c) / panel_width : no_tile;
    }
};

// What the host reads after each pass over a chunk of the list.
struct ListCounts {
    u32 bad_row;      // the complement of the first, or 0
    u32 wanted_tiles; // that have just been asked for enough
    u32 lone_rows;
};

template <typename T>
struct ListArguments {
    SlaterTable<T> table;
    Integers rows;
    Integers targets; // with no origin unless a matrix is being assembled
    View values;
    u64 target_count;
    ListCounts *counts;
    u32 *demand; // for each tile
    u32 *wanted_tiles;
    const u32 *slots; // for each tile, one more than its place among `tiles`, or 0
    const T *tiles;
    u32 *lone_rows;
    TileGrid grid;
    u32 enough_demand;
    u32 first; // of lone_rows
    u32 count;
};

struct PanelJob {
    u32 slot;
    u32 first_pair;
    u32 lambda; // no_lambda for densities
};

struct TileJob {
    u32 tile;
    u32 slot;
    u32 density_slot;
    u32 potential_slot;
};

// A block for each job.
template <typename T>
struct TileArguments {
    SlaterTable<T> table;
    const PanelJob *panel_jobs;
    const TileJob *tile_jobs;
    T *panels;
    T *tiles;
    u32 *slots;
};

// One element of a matrix while a chunk's terms are added to it. They are added as integers, scaled by the largest
// among them, so that the order in which threads arrive does not show.
struct TargetSum {
    u64 high;
    u64 low;
    u32 top; // the largest term's exponent, biased to be above 0
    u32 unused;
};

constexpr u32 rows_per_chunk_bits = 23;
constexpr u32 target_word_bits = 62 - rows_per_chunk_bits;

template <typename T>
struct AssemblyArguments {
    Integers targets;
    View factors;
    View matrix;
    T *terms; // first the integrals
    TargetSum *sums;
    f64 *totals;
    u32 count;
    u32 unused;
};

} // namespace jetsum
