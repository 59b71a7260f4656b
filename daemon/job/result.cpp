#include "daemon/job/result.hpp"

#include "daemon/job/job.hpp"

#include <algorithm>
#include <cmath>

namespace jetsum {
namespace {

double to_a_tenth_of_a_microsecond(double milliseconds) {
    return std::round(std::max(milliseconds, 0.0) * 1e4) / 1e4;
}

Json timing_as_json(const JobTiming &timing) {
    const std::pair<const char *, double> times[] = {
        {"queue_ms", timing.queue_ms},       {"load_ms", timing.load_ms},     {"compile_ms", timing.compile_ms},
        {"transfer_ms", timing.transfer_ms}, {"kernel_ms", timing.kernel_ms}, {"write_ms", timing.write_ms},
        {"total_ms", timing.total_ms}};
    Json json;
    for (const auto &time : times) {
        json.set(time.first, to_a_tenth_of_a_microsecond(time.second));
    }
    return json;
}

Json sizes_as_json(const JobSizes &sizes) {
    Json json;
    json.set("input_elements", sizes.input_elements).set("input_bytes", sizes.input_bytes);
    json.set("output_bytes", sizes.output_bytes).set("bytes_processed", sizes.bytes_processed);
    json.set("bytes_to_device", sizes.bytes_to_device).set("bytes_from_device", sizes.bytes_from_device);
    return json;
}

} // namespace

Json JobResult::to_json() const {
    Json json;
    json.set("version", job_format_version).set("job", job);
    if (!kernel.empty()) {
        json.set("kernel", kernel);
    }
    json.set("status", error ? "failed" : "ok");
    if (!warnings.empty()) {
        json.set("warnings", Json::list_of(warnings));
    }
    if (error) {
        return json.set("error", Json().set("code", error_code_name(error->code())).set("message", error->what()));
    }
    json.set("backend", backend).set("device", device);
    if (!fallback_reason.empty()) {
        json.set("fallback_reason", fallback_reason);
    }
    json.set("result", values);
    if (!plot.empty()) {
        json.set("plot", plot);
    }
    return json.set("timing", timing_as_json(timing)).set("sizes", sizes_as_json(sizes));
}

JobResult failed_result(const std::string &job_name, const JobError &error) {
    JobResult result;
    result.job = job_name;
    result.error = error;
    return result;
}

} // namespace jetsum
