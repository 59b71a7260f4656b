// The deposit family on the CPU. Each function is one thread's work. T is f32 or f64.
#pragma once

#include "kernels/deposit/arguments.hpp"

namespace jetsum::deposition {

// The cells that one thread may add to, in every plane. It passes over what falls outside them.
struct Slab {
    Planes planes;
    u32 first_cell;
    u32 cell_count;
};

template <typename T>
JETSUM_INLINE void add_without_atomics(const Planes &planes, u32 slot, T scaled_share) {
    const Limbs<T> limbs = to_limbs(planes.bands, scaled_share);
    u64 *words = words_of_slot<T>(planes, slot);
    for (u32 limb = 0; limb < Limbs<T>::count; ++limb) {
        words[limb] += limbs.limb[limb];
    }
}

template <typename T>
void survey_on_cpu(const View &weights, u32 count, Census &census);

// The result, if there is one, is packed.
template <typename T>
void fold_on_cpu(const FoldArguments &arguments);

// Adds up to cpu_batch weights, each to one cell, which may be `nowhere`.
template <typename T>
void add_batch(const Slab &slab, const u32 *cells, const T *weights, u32 count);

// The CPU takes them in any layout.
inline ParticleArrays advanced(const ParticleArrays &runs, i64 count) {
    return {
        {advanced(runs.positions[0], count), advanced(runs.positions[1], count), advanced(runs.positions[2], count)},
        advanced(runs.weights, count)};
}

// Returns how many were outside. Several threads may share planes that hold floats.
template <typename T>
u32 deposit_on_cpu(const Mesh<T> &mesh, const Slab &slab, const ParticleArrays &particles, u32 count);

// `box_starts` has room for one for each box.
template <typename T>
void sort_on_cpu(const Boxes<T> &boxes, const ParticleArrays &particles, u32 count, u32 *box_starts,
                 Particle<T> *sorted);

struct SegmentRuns {
    View values;
    View keys;
    u64 key_sign_bit;
    u32 columns;
    u32 segments;
};

// Takes the values, row by row, from `first` on.
template <typename T>
Tally sum_segments_on_cpu(const SegmentRuns &runs, const Slab &slab, i64 first, u32 count);

// Key is one of the bin rule's four. Gives each of up to cpu_batch elements its bin, or `nowhere`.
template <typename Key>
void find_bins(const BinRule<Key> &rule, const View &x, u32 count, u32 *bins, Tally &tally);

} // namespace jetsum::deposition
