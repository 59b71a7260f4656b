#include "daemon/bench/timed_call.hpp"

#include "daemon/common/clock.hpp"

#include <algorithm>
#include <functional>

namespace jetsum {
namespace {

constexpr double steady_call_ms = 200; // timed only once

int repeats_in_a_batch(double call_ms) {
    constexpr double shortest_batch_ms = 0.02; // long beside reading the clock
    return 1 + static_cast<int>(shortest_batch_ms / std::max(call_ms, 1e-4));
}

// The longer a call, the less it varies.
double median_of_batches(double call_ms, const std::function<double()> &batch) {
    constexpr double enough_ms = 2;
    const std::size_t fewest_batches = call_ms < 10 ? 5 : call_ms < steady_call_ms ? 3 : 1;
    std::vector<double> values;
    const double end_ms = monotonic_milliseconds() + enough_ms;
    while (values.size() < fewest_batches || monotonic_milliseconds() < end_ms) {
        values.push_back(batch());
    }
    return median(values);
}

// Buffers take the GPU's memory mode only if they are made while the context may use it.
jetsum_context *ready_for_buffers(jetsum_context *context, bool has_gpu) {
    require_ok(jetsum_context_set_backend(context, has_gpu ? JETSUM_BACKEND_GPU : JETSUM_BACKEND_CPU));
    return context;
}

} // namespace

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

TimedCall::TimedCall(jetsum_context *context, bool has_gpu, const Workload &workload, std::int64_t count,
                     Placement placement)
    : context_(context), has_gpu_(has_gpu), trial_(ready_for_buffers(context, has_gpu), workload, placement, count) {}

double TimedCall::mean_ms(jetsum_backend backend, int repeats) const {
    require_ok(jetsum_context_set_backend(context_, backend));
    const double start_ms = monotonic_milliseconds();
    for (int repeat = 0; repeat < repeats; ++repeat) {
        trial_.run();
    }
    return std::max((monotonic_milliseconds() - start_ms) / repeats, 1e-6);
}

double TimedCall::median_ms(jetsum_backend backend) const {
    mean_ms(backend, 1); // compiles, allocates and moves the data
    const double call_ms = mean_ms(backend, 1);
    if (call_ms >= steady_call_ms) {
        return call_ms;
    }
    return median_of_batches(call_ms, [&] { return mean_ms(backend, repeats_in_a_batch(call_ms)); });
}

Times TimedCall::times() const {
    const double gpu_ms = has_gpu_ ? median_ms(JETSUM_BACKEND_GPU) : 0;
    return {median_ms(JETSUM_BACKEND_CPU), gpu_ms};
}

double TimedCall::median_ratio(jetsum_backend first, jetsum_backend second) const {
    const double call_ms = mean_ms(first, 1);
    const int repeats = repeats_in_a_batch(call_ms);
    return median_of_batches(call_ms, [&] {
        const double first_ms = mean_ms(first, repeats);
        return first_ms / mean_ms(second, repeats);
    });
}

jetsum_timing TimedCall::last_timing() const {
    jetsum_timing last{};
    last.struct_size = sizeof last;
    require_ok(jetsum_get_last_timing(context_, &last));
    return last;
}

} // namespace jetsum
