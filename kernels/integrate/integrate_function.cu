// Element types: f32 f64
//
// The driver compiles this anew for each expression, so it holds one kernel, with few calls of the integrand.
#include "kernels/common/warp.cuh"
#include "kernels/integrate/function_rule.hpp"
#include "kernels/integrate/integrand.cuh"

using namespace jetsum;

namespace {

struct LanePoints {
    Pair<T> start;
    u32 count;
    T weight;
};

JETSUM_DEVICE LanePoints points_of(const RuleArguments<T> &arguments, u64 tile, u32 lane) {
    return {arguments.start_of(tile, lane), (arguments.length_of(tile) + arguments.lanes - 1 - lane) / arguments.lanes,
            arguments.weight_of(tile, lane)};
}

// Points go in twos, which share the loop's and their constants' instructions.
JETSUM_DEVICE Pair<T> lane_total(const LanePoints &points, Pair<T> step, u64 parameters, T scale) {
    Pair<T> total = {0, 0};
    T steps = 0;
    JETSUM_NO_UNROLL
    for (u32 done = 0; done < points.count; done += points_per_burst) {
        const T end = T(smaller(points.count, done + points_per_burst));
        Pair<T> burst = {0, 0};
        JETSUM_NO_UNROLL
        do {
            const T first = integrand(point_after(points.start, step, steps), parameters);
            const T second = integrand(point_after(points.start, step, steps + 1), parameters);
            burst = plus_scaled(plus_scaled(burst, first, scale), steps + 1 < end ? second : 0, scale);
            steps += 2;
        } while (steps < end);
        total = total + burst;
    }
    return times_power_of_two(total, points.weight);
}

} // namespace

JETSUM_KERNEL(integrate_threads, integrand_blocks) integrate_tiles(Arguments<RuleArguments<T>> arguments) {
    const u32 team = grid_thread_index() / arguments.lanes;
    const u32 lane = thread_index() & (arguments.lanes - 1);
    const u32 integral = team / arguments.tiles;
    LanePoints points = points_of(arguments, arguments.first_tile + team % arguments.tiles, lane);
    points.count = team < arguments.teams ? points.count : 0;
    const u64 parameters =
        reinterpret_cast<usize>(arguments.parameters) + u64(integral) * arguments.parameter_count * sizeof(T);

    constexpr int overflow_shift = RuleArguments<T>::overflow_shift;
    SumRecord<T> record = {{0, 0}, 0, 0};
    bool again = false;
    JETSUM_NO_UNROLL
    do {
        record.sum = lane_total(points, arguments.lane_step, parameters, power_of_two<T>(-record.exponent));
        JETSUM_NO_UNROLL
        for (u32 distance = arguments.lanes / 2; distance > 0; distance /= 2) {
            record.sum = record.sum + shuffle_xor(record.sum, distance);
        }
        const bool overflowed = record.exponent == 0 && !SafeRange<T>::fits(record.sum);
        record.exponent = overflowed ? overflow_shift : record.exponent;
        again = jetsum::ballot(overflowed) != 0;
    } while (again);
    if (team < arguments.teams && lane == 0) {
        arguments.records[team] = record;
    }
}
