// A fixed rule over a function: where its points lie, and how the GPU shares them out.
#pragma once

#include "kernels/integrate/totals.hpp"

namespace jetsum {

// Points come from their indices, in twice the working precision, so that none drifts however many there are.
struct Mesh {
    f64 from;
    f64 to;
    Pair<f64> step;
    i64 intervals;

    static JETSUM_INLINE Mesh of(f64 start, f64 end, i64 count) {
        const Pair<f64> length = exact_sum(end, -start);
        const f64 quotient = length.high / f64(count);
        const f64 remainder = fused(-quotient, f64(count), length.high) + length.low;
        return {start, end, {quotient, remainder / f64(count)}, count};
    }

    JETSUM_INLINE Pair<f64> point(i64 index) const {
        const Pair<f64> sum = exact_product(f64(index), step.high) + from;
        return {sum.high, fused(f64(index), step.low, sum.low)};
    }
};

template <typename T>
JETSUM_INLINE T point_after(Pair<T> start, Pair<T> step, T steps) {
    return start.high + fused(steps, step.high, fused(steps, step.low, start.low));
}

// A team of lanes takes a tile, in which neighbouring lanes take neighbouring points. An integral's last tile is
// just its two ends.
template <typename T>
struct RuleArguments {
    Mesh mesh;
    Pair<T> lane_step;
    const T *parameters; // a row for each of this launch's integrals
    SumRecord<T> *records;
    u64 first_tile;
    u64 ends_tile;
    u32 tiles; // of each integral, in this launch
    u32 teams;
    u32 lanes; // a power of two, from 2 to 32
    u32 points_per_lane;
    u32 parameter_count;
    FixedRule rule;
};

template <typename T>
struct ParameterArguments {
    View given;
    T *converted;
    u32 count;
    u32 unused;
};

// Points `first` to `first + count - 1`, of 0 to mesh.intervals.
template <typename T>
void place_points_on_cpu(const Mesh &mesh, i64 first, u32 count, T *points);

} // namespace jetsum
