// The steps of integrate_function.cu, lane by lane. Where a lane there adds a zero, which changes nothing, it rests
// here.
#include "kernels/common/simd.hpp"

#include "kernels/integrate/function_rule.hpp"

namespace jetsum {
namespace {

// Highs and lows lie apart, so that the loops over lanes become vectors.
template <typename T, u32 lanes>
struct LanePairs {
    T highs[lanes];
    T lows[lanes];

    JETSUM_INLINE Pair<T> operator[](u32 lane) const { return {highs[lane], lows[lane]}; }

    JETSUM_INLINE void set(u32 lane, Pair<T> pair) {
        highs[lane] = pair.high;
        lows[lane] = pair.low;
    }
};

template <typename T, u32 lanes>
JETSUM_INLINE Pair<T> tile_total(const RuleArguments<T> &arguments, u64 tile, T scale, CpuIntegrand<T> &integrand) {
    constexpr u32 steps_per_block = CpuIntegrand<T>::most_points / lanes < points_per_burst
                                        ? CpuIntegrand<T>::most_points / lanes
                                        : points_per_burst;
    const Pair<T> lane_step = arguments.lane_step;
    const u32 length = arguments.length_of(tile);
    LanePairs<T, lanes> starts;
    for (u32 lane = 0; lane < lanes; ++lane) {
        starts.set(lane, arguments.start_of(tile, lane));
    }
    LanePairs<T, lanes> totals = {};
    LanePairs<T, lanes> bursts = {};
    for (u32 done = 0; done * lanes < length; done += steps_per_block) {
        const u32 count = smaller(steps_per_block * lanes, length - done * lanes);
        const u32 steps = divide_rounding_up(count, lanes);
        T *points = integrand.points();
        for (u32 step = 0; step < steps; ++step, points += lanes) {
            for (u32 lane = 0; lane < lanes; ++lane) {
                points[lane] = point_after(starts[lane], lane_step, T(done + step));
            }
        }
        const T *values = integrand.evaluate(count);
        for (u32 step = 0; step < count / lanes; ++step, values += lanes) {
            for (u32 lane = 0; lane < lanes; ++lane) {
                bursts.set(lane, plus_scaled(bursts[lane], values[lane], scale));
            }
        }
        for (u32 lane = 0; lane < count % lanes; ++lane) {
            bursts.set(lane, plus_scaled(bursts[lane], values[lane], scale));
        }
        if ((done + steps) % points_per_burst == 0 || (done + steps) * lanes >= length) {
            for (u32 lane = 0; lane < lanes; ++lane) {
                totals.set(lane, totals[lane] + bursts[lane]);
            }
            bursts = {};
        }
    }
    const T weights[] = {arguments.weight_of(tile, 0), arguments.weight_of(tile, 1)};
    for (u32 lane = 0; lane < lanes; ++lane) {
        totals.set(lane, times_power_of_two(totals[lane], weights[lane % 2]));
    }
    for (u32 distance = lanes / 2; distance > 0; distance /= 2) {
        for (u32 lane = 0; lane < distance; ++lane) {
            totals.set(lane, totals[lane] + totals[lane + distance]);
        }
    }
    return totals[0];
}

template <typename T, u32 lanes = sample_lanes>
Pair<T> total_for_any_lanes(const RuleArguments<T> &arguments, u64 tile, T scale, CpuIntegrand<T> &integrand) {
    if constexpr (lanes > 2) {
        if (arguments.lanes < lanes) {
            return total_for_any_lanes<T, lanes / 2>(arguments, tile, scale, integrand);
        }
    }
    return with_best_simd([&]()
                              JETSUM_INLINE_LAMBDA { return tile_total<T, lanes>(arguments, tile, scale, integrand); });
}

} // namespace

template <typename T>
SumRecord<T> tile_record_on_cpu(const RuleArguments<T> &arguments, u64 tile, CpuIntegrand<T> &integrand) {
    const Pair<T> total = total_for_any_lanes(arguments, tile, T(1), integrand);
    if (SafeRange<T>::fits(total)) {
        return {total, 0, 0};
    }
    constexpr int shift = RuleArguments<T>::overflow_shift;
    return {total_for_any_lanes(arguments, tile, power_of_two<T>(-shift), integrand), shift, 0};
}

template SumRecord<f32> tile_record_on_cpu(const RuleArguments<f32> &, u64, CpuIntegrand<f32> &);
template SumRecord<f64> tile_record_on_cpu(const RuleArguments<f64> &, u64, CpuIntegrand<f64> &);

} // namespace jetsum
