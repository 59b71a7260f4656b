// What the supervisor tells `jetsum status` and systemd.
#include "daemon/supervisor/supervisor.hpp"

#include "daemon/common/clock.hpp"
#include "daemon/common/text.hpp"
#include "daemon/supervisor/log.hpp"

#include <unistd.h>

namespace jetsum {

std::string Supervisor::hold_reason() const {
    if (!disk_hold_.reason().empty()) {
        return disk_hold_.reason();
    }
    if (heat_hold_.reason().empty() && !dispatcher_.is_running() && backlog_.queue().empty() && backlog_.size() > 0) {
        const Json first = backlog_.describe_shelved(1).items().front();
        return first["reason"].text() + " (job " + first["id"].text() + ")";
    }
    return heat_hold_.reason();
}

std::string Supervisor::state() const {
    if (stop_by_) {
        return "stopping";
    }
    if (!hold_reason().empty()) {
        return "paused";
    }
    if (dispatcher_.is_running()) {
        return "running";
    }
    return worker_.is_ready() && has_gathered_ ? "idle" : "starting";
}

void Supervisor::publish_status() {
    const double now = monotonic_milliseconds();
    status_is_stale_ = now < status_written_at_ + status_interval_ms;
    if (status_is_stale_) {
        return;
    }
    status_written_at_ = now;
    const Json running = dispatcher_.describe_running();
    Json status = Json().set("state", state()).set("reason", hold_reason());
    status.set("pid", ::getpid()).set("worker_pid", worker_.pid()).set("version", jetsum_version());
    status.set("device", worker_.device()["device"]).set("note", worker_.device()["note"].text());
    status.set("running", running);
    for (const size_t most : {most_waiting_shown, size_t{1}}) {
        status.set("waiting", intake_.describe_waiting(most)).set("shelved", backlog_.describe_shelved(most));
        if (lock_.write_status(status)) {
            break;
        }
    }

    std::string line = state() + (running.is_null() ? "" : " " + running["id"].text());
    line += hold_reason().empty() ? "" : ": " + hold_reason();
    line += "; " + std::to_string(backlog_.size()) + " queued, " + std::to_string(reporter_.succeeded()) + " done, " +
            std::to_string(reporter_.failed()) + " failed";
    if (std::exchange(status_line_, line) != line) {
        notify_service_manager("STATUS=" + printable(line));
    }
}

} // namespace jetsum
