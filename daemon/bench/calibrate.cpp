#include "daemon/bench/calibrate.hpp"

#include "daemon/bench/measure.hpp"
#include "daemon/bench/timed_call.hpp"

#include <algorithm>
#include <functional>

namespace jetsum {
namespace {

constexpr std::int64_t smallest_size = 256;

// Returns the size from which time was taken to be proportional to it.
std::int64_t record_sizes(jetsum_context *context, const Workload &workload, std::int64_t largest) {
    constexpr double long_call_ms = 20;
    const auto record = [&](std::int64_t count, Placement placement) {
        return TimedCall(context, true, workload, count, placement).times();
    };
    // A kernel's time can jump between two sizes. That matters only where the back ends are close.
    const auto is_close = [&](Times times) {
        return times.cpu_ms < long_call_ms / 4 && times.gpu_ms < 3 * times.cpu_ms && times.cpu_ms < 6 * times.gpu_ms;
    };
    for (std::int64_t count = smallest_size;; count *= 2) {
        const Times in_buffers = record(count, Placement::buffers);
        const Times in_own_memory = record(count, Placement::own_memory);
        if (count > smallest_size && (is_close(in_buffers) || is_close(in_own_memory))) {
            for (const double share : {0.59, 0.71, 0.84}) {
                const auto between = static_cast<std::int64_t>(share * static_cast<double>(count));
                record(between, Placement::buffers);
                record(between, Placement::own_memory);
            }
        }
        const double longest_ms = std::max({in_buffers.cpu_ms, in_buffers.gpu_ms, in_own_memory.gpu_ms});
        if (2 * count > largest || longest_ms > long_call_ms) {
            return count;
        }
    }
}

// Another process or a change of clock can slow any one measurement, so a poor one is put to a vote.
double settled_ratio(double first, const std::function<double()> &measure_again) {
    constexpr double close_enough = 1.1;
    constexpr std::size_t votes = 7;
    std::vector<double> ratios = {first};
    while (first > close_enough && ratios.size() < votes) {
        ratios.push_back(measure_again());
    }
    return median(ratios);
}

const char *side_name(bool is_gpu) {
    return is_gpu ? "gpu" : "cpu";
}

Json judge(jetsum_context *context, const Workload &workload, std::int64_t count, Placement placement) {
    const TimedCall call(context, true, workload, count, placement);
    const Times times = call.times();
    call.median_ms(JETSUM_BACKEND_AUTO); // lets it move the buffers
    const bool chose_gpu = call.last_timing().gpu_calls > 0;
    const jetsum_backend chosen = chose_gpu ? JETSUM_BACKEND_GPU : JETSUM_BACKEND_CPU;

    const auto beside_chosen = [&] { return call.median_ratio(JETSUM_BACKEND_AUTO, chosen); };
    const double cost_of_choosing = settled_ratio(beside_chosen(), beside_chosen);
    const auto loss_in = [&](Times both) { return chose_gpu ? both.gpu_ms / both.cpu_ms : both.cpu_ms / both.gpu_ms; };
    const double chosen_over_other = settled_ratio(loss_in(times), [&] { return loss_in(call.times()); });

    Json verdict = Json::object().set("size", count);
    verdict.set("placement", placement == Placement::buffers ? "buffers" : "own memory");
    verdict.set("cpu_ms", times.cpu_ms).set("gpu_ms", times.gpu_ms);
    verdict.set("chose", side_name(chose_gpu)).set("better", side_name(chose_gpu == (chosen_over_other <= 1)));
    return verdict.set("ratio", cost_of_choosing * std::max(chosen_over_other, 1.0));
}

std::vector<std::int64_t> sizes_to_judge(std::int64_t calibrated, std::int64_t largest) {
    std::vector<std::int64_t> sizes = {smallest_size};
    for (std::int64_t size = smallest_size * 3 / 2; size < largest; size *= size < calibrated ? 2 : 8) {
        sizes.push_back(size);
    }
    if (largest > smallest_size) {
        sizes.push_back(largest);
    }
    return sizes;
}

} // namespace

Json calibrate(jetsum_context *context, const Workload &workload, std::int64_t largest) {
    require_ok(jetsum_calibration_start(context));
    const std::int64_t calibrated = record_sizes(context, workload, largest);
    require_ok(jetsum_calibration_finish(context));

    Json verdicts = Json::list();
    Json worst;
    for (const std::int64_t count : sizes_to_judge(calibrated, largest)) {
        for (const Placement placement : {Placement::buffers, Placement::own_memory}) {
            const Json verdict = judge(context, workload, count, placement);
            worst = verdict["ratio"].number() > worst["ratio"].number() ? verdict : worst;
            verdicts.push(verdict);
        }
    }
    require_ok(jetsum_context_release_scratch(context));
    return row_for(workload).set("verdicts", verdicts).set("worst", worst);
}

} // namespace jetsum
