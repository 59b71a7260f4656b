#include "daemon/bench/measure.hpp"

#include "daemon/bench/timed_call.hpp"

#include <algorithm>

namespace jetsum {
namespace {

double gigabytes_per_second(const Workload &workload, std::int64_t count, double ms) {
    const auto element_size = static_cast<double>(jetsum_dtype_size(workload.dtype));
    return workload.elements_moved * element_size * static_cast<double>(count) / ms / 1e6;
}

} // namespace

Json row_for(const Workload &workload) {
    return Json::object().set("kernel", workload.name).set("dtype", jetsum_dtype_name(workload.dtype));
}

Json Bench::measure_bandwidth(std::int64_t count) {
    for (const Workload &workload : bandwidth_workloads()) {
        const Times times = TimedCall(context_, has_gpu_, workload, count, Placement::buffers).times();
        cpu_limit_ = std::max(cpu_limit_, gigabytes_per_second(workload, count, times.cpu_ms));
        if (has_gpu_) {
            gpu_limit_ = std::max(gpu_limit_, gigabytes_per_second(workload, count, times.gpu_ms));
        }
    }
    Json limits = Json::object().set("cpu_gb_per_s", cpu_limit_);
    return has_gpu_ ? limits.set("gpu_gb_per_s", gpu_limit_) : limits;
}

Json Bench::measure(const Workload &workload, std::int64_t count) const {
    Json row = row_for(workload);
    const auto add_side = [&](const std::string &side, double ms, double limit) {
        row.set(side + "_ms", ms);
        const double rate = gigabytes_per_second(workload, count, ms);
        if (rate > 0) {
            row.set(side + "_gb_per_s", rate).set(side + "_share", rate / limit);
        }
    };
    const Times times = TimedCall(context_, has_gpu_, workload, count, Placement::buffers).times();
    add_side("cpu", times.cpu_ms, cpu_limit_);
    if (has_gpu_) {
        add_side("gpu", times.gpu_ms, gpu_limit_);
        const TimedCall from_own_memory(context_, true, workload, count, Placement::own_memory);
        row.set("gpu_from_own_memory_ms", from_own_memory.median_ms(JETSUM_BACKEND_GPU));
    }
    require_ok(jetsum_context_release_scratch(context_));
    return row;
}

} // namespace jetsum
