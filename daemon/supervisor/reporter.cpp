// Tells of each result.
#include "daemon/supervisor/reporter.hpp"

#include "daemon/common/clock.hpp"
#include "daemon/common/error.hpp"
#include "daemon/common/number_text.hpp"
#include "daemon/common/text.hpp"
#include "daemon/spool/timing_log.hpp"
#include "daemon/supervisor/log.hpp"

#include <array>
#include <cmath>
#include <utility>

namespace jetsum {
namespace {

// The power monitor is on a slow bus: reading it for every job would take longer than a small job does.
constexpr double reading_lifetime_ms = 250;

std::string current_time_text() {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    tm parts{};
    ::gmtime_r(&now.tv_sec, &parts);
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
    return format("%s.%03ldZ", text.data(), now.tv_nsec / 1000000);
}

void copy_members(const Json &from, Json &to) {
    for (const std::string &key : from.keys()) {
        to.set(key, from[key]);
    }
}

} // namespace

void Reporter::report(const std::string &id, const Json &result) {
    Json record = Json().set("time", current_time_text()).set("id", id);
    for (const char *key : {"job", "kernel", "status", "backend", "device", "fallback_reason"}) {
        if (!result[key].is_null()) {
            record.set(key, result[key]);
        }
    }
    const Json &error = result["error"];
    if (error.is_null()) {
        ++succeeded_;
        report_kernel(std::move(record), result);
    } else {
        ++failed_;
        log(Level::warning, id + " failed (" + error["code"].text() + "): " + error["message"].text(),
            record.set("error", error["code"]));
    }
    for (const Json &warning : result["warnings"].items()) {
        log(Level::warning, id + ": " + warning.text(), Json().set("id", id));
    }
}

void Reporter::report_kernel(Json record, const Json &result) {
    copy_members(result["sizes"], record);
    copy_members(result["timing"], record);
    const double kernel_ms = record["kernel_ms"].number();
    const double bytes = record["bytes_processed"].number();
    if (kernel_ms > 0 && bytes > 0) {
        record.set("gb_per_s", std::round(bytes / kernel_ms) / 1e6);
    }
    copy_members(readings(), record);

    const auto time_of = [&](const char *key) { return format_milliseconds(record[key].number()); };
    log(Level::info,
        record["id"].text() + ": " + record["kernel"].text() + " on the " + record["backend"].text() + " in " +
            time_of("total_ms") + " (kernel " + time_of("kernel_ms") + ", transfer " + time_of("transfer_ms") +
            ", queued " + time_of("queue_ms") + ")",
        record);
    try {
        append_timing(spool_, record, settings_.timing_log_bytes);
        timing_log_is_failing_ = false;
    } catch (const JobError &error) {
        if (!std::exchange(timing_log_is_failing_, true)) {
            log(Level::warning, error.what());
        }
    }
}

const Json &Reporter::readings() {
    const double now = monotonic_milliseconds();
    if (sensors_ && now - read_at_ < reading_lifetime_ms) {
        return readings_;
    }
    if (!sensors_) {
        sensors_.emplace(settings_.sysfs);
    }
    read_at_ = now;
    readings_ = sensors_->read_all();
    return readings_;
}

} // namespace jetsum
