// What the deposit family's kernels are given.
#pragma once

#include "kernels/deposit/census.hpp"
#include "kernels/deposit/fold.hpp"
#include "kernels/deposit/shape.hpp"
#include "kernels/deposit/tuning.hpp"
#include "kernels/histogram/bin_rule.hpp"

namespace jetsum {
namespace deposition {

// These kernels take each array as a row_view() of aligned elements. Other layouts are copied first, which keeps the
// kernels lean.
template <typename T>
JETSUM_INLINE T element(const View &array, u32 index) {
    return Row<const T>(array, 0)[index];
}

// The bits of an integer of any size, extended with zeros.
JETSUM_INLINE u64 integer_bits(const View &array, u32 index) {
    if (array.size >= 4) {
        return array.size == 4 ? element<u32>(array, index) : element<u64>(array, index);
    }
    return array.size == 2 ? element<u16>(array, index) : element<u8>(array, index);
}

// What every kernel that adds to planes has. Block b takes the items from b * stretch on.
struct Scatter {
    Planes planes;
    Tally *tally;
    u32 count;
    u32 stretch;
};

struct SurveyArguments {
    View weights;
    Census *census;
    u32 count;
};

// Those of unused axes, and absent weights, have no origin.
struct ParticleArrays {
    View positions[mesh_axes];
    View weights;
};

template <typename T>
JETSUM_INLINE Particle<T> load_particle(const ParticleArrays &arrays, u32 index) {
    Particle<T> particle = {};
    JETSUM_UNROLL
    for (u32 axis = 0; axis < mesh_axes; ++axis) {
        if (arrays.positions[axis].origin != nullptr) {
            particle.position[axis] = element<T>(arrays.positions[axis], index);
        }
    }
    particle.weight = arrays.weights.origin != nullptr ? element<T>(arrays.weights, index) : T(1);
    return particle;
}

// A tile's window is its own cells, and one more on either side along each axis in use.
struct Tiling {
    u32 along[mesh_axes];
    u32 side[mesh_axes];
    u32 window[mesh_axes];
    u32 count;
};

JETSUM_INLINE u32 window_cells(const Tiling &tiling) {
    return tiling.window[0] * tiling.window[1] * tiling.window[2];
}

// A cell's words are twice the size of a weight.
JETSUM_INLINE constexpr u32 window_capacity(u32 weight_size) {
    return scatter_shared_bytes / (2 * weight_size);
}

template <typename T>
struct DepositArguments {
    Scatter scatter;
    Mesh<T> mesh;
    ParticleArrays particles;

    // For deposit_by_tile. With more than one tile, the particles are those in `sorted`.
    Tiling tiling;
    const Particle<T> *sorted;
    const u32 *tile_ends;
};

template <typename T>
struct SortArguments {
    Boxes<T> boxes;
    ParticleArrays particles;
    Particle<T> *sorted;
    u32 *box_cursors; // the counts, then the starts, and at last the ends; one more element hands out room
    u32 count;
};

struct SegmentArguments {
    Scatter scatter; // its items are the values, row by row
    View values;
    View keys;
    u64 key_sign_bit; // 0 for unsigned types
    u64 first_row;
    u32 columns;
    u32 segments;
};

template <typename Key>
struct WeightedHistogramArguments {
    Scatter scatter;
    View weights;
    View x;
    BinRule<Key> rule;
};

// What the bin rule takes for an element of x.
template <typename Key>
JETSUM_INLINE Key bin_key(const View &x, u32 index) {
    return Traits<Key>::is_float || sizeof(Key) == sizeof(u64) ? element<Key>(x, index) : Key(integer_bits(x, index));
}

} // namespace deposition
} // namespace jetsum
