#include "libcore/choice/recorder.hpp"

#include <algorithm>
#include <cmath>

namespace jetsum {
namespace {

constexpr size_t samples_kept = 64;           // of each size, the latest
constexpr double most_bytes_of_a_result = 64; // which every such call returns to the program's own memory
constexpr double least_staged_share = 0.125;  // of a call's bytes; the time to copy fewer is lost in the kernel's

Curve::Point median_point(std::vector<Curve::Point> points) {
    const auto middle = points.begin() + std::ptrdiff_t((points.size() - 1) / 2);
    std::nth_element(points.begin(), middle, points.end(),
                     [](const Curve::Point &a, const Curve::Point &b) { return a.ms / a.size < b.ms / b.size; });
    return *middle;
}

} // namespace

void Recorder::note(const Work &work, const Traffic &traffic, const jetsum_timing &timing) {
    const bool on_gpu = timing.gpu_calls > 0;
    const bool moved_a_buffer = on_gpu
                                    ? double(timing.bytes_to_device) > traffic.plain_bytes && traffic.for_gpu.bytes > 0
                                    : traffic.for_cpu.bytes > 0;
    if (work.kernel == nullptr || work.instructions_per_round() < 1 || work.cpu_only || timing.compile_ms > 0 ||
        moved_a_buffer) {
        return;
    }
    const bool is_staged =
        on_gpu && traffic.plain_bytes > std::max(least_staged_share * traffic.all_bytes, most_bytes_of_a_result);
    const Cost cost = is_staged ? Cost::copy : on_gpu ? Cost::gpu : Cost::cpu;
    const double size = std::floor(is_staged ? traffic.plain_bytes : work.instructions_per_round());
    std::vector<Sample> &samples = samples_[Name(cost, work.kind(), work.dtype)][int(4 * std::log2(size))];
    if (samples.size() == samples_kept) {
        samples.erase(samples.begin());
    }
    samples.push_back({work, size, timing.total_ms});
}

void Recorder::merge_into(Calibration &calibration) const {
    for (const auto &named : samples_) {
        const std::string &kind = std::get<1>(named.first);
        Curve curve = {std::get<2>(named.first), std::get<0>(named.first), {}};
        const Curve *resident = calibration.find(kind.c_str(), curve.dtype).gpu;
        if (curve.cost == Cost::copy && resident == nullptr) {
            continue; // nothing tells the copy's time from the kernel's
        }
        for (const auto &of_a_size : named.second) {
            std::vector<Curve::Point> points;
            for (const Sample &sample : of_a_size.second) {
                const Work &work = sample.work;
                const double ms = curve.cost == Cost::copy
                                      ? sample.ms - work.rounds * resident->ms_at(work.instructions_per_round())
                                      : sample.ms / work.rounds;
                points.push_back({sample.size, std::max(ms, 0.0)});
            }
            curve.points.push_back(median_point(std::move(points)));
        }
        calibration.merge(kind, std::move(curve));
    }
}

} // namespace jetsum
