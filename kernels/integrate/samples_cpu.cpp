#include "kernels/common/simd.hpp"

#include "kernels/integrate/running.hpp"

namespace jetsum {
namespace {

struct CpuLanes {
    template <typename C>
    static JETSUM_INLINE Pair<C> fold_lanes(Pair<C> (&lanes)[sample_lanes]) {
        for (u32 distance = sample_lanes / 2; distance > 0; distance /= 2) {
            for (u32 lane = 0; lane < distance; ++lane) {
                lanes[lane] = lanes[lane] + lanes[lane + distance];
            }
        }
        return lanes[0];
    }

    template <typename T, typename C>
    static JETSUM_INLINE Pair<C> fold(const SampleRow<T, C> &row, i64 leaf) {
        Pair<C> lanes[sample_lanes];
        for (u32 lane = 0; lane < sample_lanes; ++lane) {
            lanes[lane] = row.lane_total(leaf, lane);
        }
        return fold_lanes(lanes);
    }

    template <typename T, typename C, bool is_even>
    static JETSUM_INLINE Pair<C> fold_areas(const Trapezoids<T, C, is_even> trapezoids, u32 count) {
        C highs[sample_lanes] = {};
        C lows[sample_lanes] = {};
        for (u32 first = 0; first < count; first += sample_lanes) {
            for (usize lane = 0; lane < smaller(sample_lanes, count - first); ++lane) {
                const Pair<C> sum = Pair<C>{highs[lane], lows[lane]} + trapezoids.area(first + lane);
                highs[lane] = sum.high;
                lows[lane] = sum.low;
            }
        }
        Pair<C> lanes[sample_lanes];
        for (u32 lane = 0; lane < sample_lanes; ++lane) {
            lanes[lane] = {highs[lane], lows[lane]};
        }
        return fold_lanes(lanes);
    }

    // Adding zero changes nothing, so the ragged first and last steps are padded with it.
    template <typename T, typename C>
    static JETSUM_INLINE Pair<C> fold_adjacent(const SampleRow<T, C> &row, i64 leaf) {
        using V = Simd<T>;
        constexpr u32 vectors = sample_lanes / simd_lanes<T>;
        const T *samples = row.y.data() + leaf * sample_leaf_length;
        const u32 length = row.body_length(leaf);
        Pair<V> sums[vectors] = {};
        T padded[sample_lanes];
        for (u32 first = 0; first < length; first += sample_lanes) {
            const T *step = samples + first;
            const u32 skipped = leaf == 0 && first == 0 ? 1 : 0;
            if (skipped != 0 || first + sample_lanes > length) {
                for (u32 lane = 0; lane < sample_lanes; ++lane) {
                    padded[lane] = lane >= skipped && first + lane < length ? step[lane] : 0;
                }
                step = padded;
            }
            for (u32 vector = 0; vector < vectors; ++vector) {
                sums[vector] = sums[vector] + load<V>(step + vector * simd_lanes<T>);
            }
        }
        T highs[sample_lanes];
        T lows[sample_lanes];
        for (u32 vector = 0; vector < vectors; ++vector) {
            store(highs + vector * simd_lanes<T>, sums[vector].high);
            store(lows + vector * simd_lanes<T>, sums[vector].low);
        }
        Pair<C> lanes[sample_lanes];
        for (u32 lane = 0; lane < sample_lanes; ++lane) {
            lanes[lane] = times_power_of_two(Pair<C>{highs[lane], lows[lane]}, C(row.shape.rule.inner_weight(lane)));
        }
        return fold_lanes(lanes);
    }
};

template <typename T>
JETSUM_INLINE void gather_run(AreaRun<T> &run, const SampleRow<T, T> &row, i64 first) {
    if (!row.has_trapezoids() || !run.is_inside(row, first)) {
        run.gather(row, first);
    } else if (row.shape.has_x == 0) {
        run.gather(row.template trapezoids_from<true>(first));
    } else {
        run.gather(row.template trapezoids_from<false>(first));
    }
}

// The steps of the GPU's warp, lane by lane.
template <typename T>
JETSUM_INLINE void write_running(const SampleRow<T, T> &row, i64 leaf, Pair<T> carry, Row<T> values) {
    const i64 end = smaller<i64>((leaf + 1) * sample_leaf_length, row.shape.count - 1);
    for (i64 step = leaf * sample_leaf_length; step < end; step += i64(sample_lanes) * areas_per_run) {
        AreaRun<T> runs[sample_lanes];
        Pair<T> through[sample_lanes];
        for (u32 lane = 0; lane < sample_lanes; ++lane) {
            gather_run(runs[lane], row, step + i64(lane) * areas_per_run);
            through[lane] = runs[lane].total();
        }
        for (u32 distance = 1; distance < sample_lanes; distance *= 2) {
            for (u32 lane = sample_lanes - 1; lane >= distance; --lane) {
                through[lane] = through[lane] + through[lane - distance];
            }
        }
        const Pair<T> start = carry;
        for (u32 lane = 0; lane < sample_lanes; ++lane) {
            runs[lane].write(carry, step + i64(lane) * areas_per_run, row.shape.count, values);
            carry = tidied(start + through[lane]);
        }
    }
}

} // namespace

template <typename T>
SumRecord<T> leaf_record_on_cpu(const SampleTable<T> &table, i64 row, i64 leaf) {
    return with_best_simd([&]() JETSUM_INLINE_LAMBDA { return leaf_record<CpuLanes>(table, row, leaf); });
}

template <typename T>
void write_running_on_cpu(const SampleTable<T> &table, i64 row, i64 leaf, Pair<T> start, Row<T> values) {
    with_best_simd([&]() JETSUM_INLINE_LAMBDA {
        if (table.shape.is_short()) {
            write_short_running(table.row(row), values);
        } else {
            write_running(table.row(row), leaf, start, values);
        }
    });
}

template SumRecord<f32> leaf_record_on_cpu(const SampleTable<f32> &, i64, i64);
template SumRecord<f64> leaf_record_on_cpu(const SampleTable<f64> &, i64, i64);
template void write_running_on_cpu(const SampleTable<f32> &, i64, i64, Pair<f32>, Row<f32>);
template void write_running_on_cpu(const SampleTable<f64> &, i64, i64, Pair<f64>, Row<f64>);

} // namespace jetsum
