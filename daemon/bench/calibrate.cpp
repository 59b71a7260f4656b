#include "daemon/bench/calibrate.hpp"

#include "daemon/bench/measure.hpp"
#include "daemon/bench/timed_call.hpp"

#include <algorithm>
#include <utility>

namespace jetsum {
namespace {

constexpr std::int64_t smallest_size = 256;

// Returns the size from which time was taken to be proportional to it.
std::int64_t record_sizes(jetsum_context *context, const Workload &workload, std::int64_t largest) {
    constexpr double long_call_ms = 20;
    for (std::int64_t count = smallest_size;; count *= 2) {
        const Times times = times_in_buffers(context, true, workload, count);
        const double own_memory_ms = gpu_ms_from_own_memory(context, workload, count);
        // A kernel's time can jump between two sizes. That matters only where the back ends are close.
        const auto is_close = [&](double gpu_ms) { return gpu_ms < 3 * times.cpu_ms && times.cpu_ms < 6 * gpu_ms; };
        for (const double share : {0.59, 0.71, 0.84}) {
            const auto between = static_cast<std::int64_t>(share * static_cast<double>(count));
            const bool is_quick = std::max(times.cpu_ms, own_memory_ms) < long_call_ms / 4;
            if (count > smallest_size && is_quick && (is_close(times.gpu_ms) || is_close(own_memory_ms))) {
                times_in_buffers(context, true, workload, between);
                gpu_ms_from_own_memory(context, workload, between);
            }
        }
        if (2 * count > largest || std::max({times.cpu_ms, times.gpu_ms, own_memory_ms}) > long_call_ms) {
            return count;
        }
    }
}

// Another process or a change of clock can slow any one measurement, so a poor one is put to a vote.
double settled_ratio(const std::function<double()> &measure) {
    constexpr double close_enough = 1.1;
    constexpr std::size_t votes = 7;
    std::vector<double> ratios = {measure()};
    while (ratios.front() > close_enough && ratios.size() < votes) {
        ratios.push_back(measure());
    }
    return median(ratios);
}

const char *side_name(bool is_gpu) {
    return is_gpu ? "gpu" : "cpu";
}

Json judge(jetsum_context *context, const Workload &workload, std::int64_t count, Placement placement) {
    const TimedCall call(context, true, workload, count, placement);
    std::vector<double> gpu_times = {call.median_ms(JETSUM_BACKEND_GPU)};
    std::vector<double> cpu_times = {call.median_ms(JETSUM_BACKEND_CPU)};
    call.median_ms(JETSUM_BACKEND_AUTO); // lets it move the buffers
    const jetsum_backend chosen = call.last_backend();
    const bool chose_gpu = chosen == JETSUM_BACKEND_GPU;
    const double cost_of_choosing = settled_ratio([&] { return call.median_ratio(JETSUM_BACKEND_AUTO, chosen); });

    bool is_first = true;
    const double chosen_over_other = settled_ratio([&] {
        if (!std::exchange(is_first, false)) {
            gpu_times.push_back(call.median_ms(JETSUM_BACKEND_GPU));
            cpu_times.push_back(call.median_ms(JETSUM_BACKEND_CPU));
        }
        return chose_gpu ? gpu_times.back() / cpu_times.back() : cpu_times.back() / gpu_times.back();
    });
    Json verdict = Json::object().set("size", count);
    verdict.set("placement", placement == Placement::buffers ? "buffers" : "own memory");
    verdict.set("cpu_ms", median(cpu_times)).set("gpu_ms", median(gpu_times));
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
