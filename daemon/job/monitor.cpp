#include "daemon/job/monitor.hpp"

#include "daemon/common/clock.hpp"

namespace jetsum {

void Monitor::switch_to(Phase phase, int depth) {
    const double now_ms = monotonic_milliseconds();
    if (depth_ > 0) {
        spent_ms_[static_cast<int>(phase_)] += now_ms - since_ms_;
    }
    since_ms_ = now_ms;
    phase_ = phase;
    depth_ = depth;
}

void Monitor::during(Phase phase, const std::function<void()> &work) {
    const Phase interrupted = phase_;
    if (depth_ == 0) {
        outer_phase_ = phase;
    }
    switch_to(phase, depth_ + 1);
    try {
        report(0);
        work();
    } catch (const std::exception &) {
        switch_to(interrupted, depth_ - 1);
        throw;
    }
    switch_to(interrupted, depth_ - 1);
}

void Monitor::aside(const std::function<void()> &work) {
    switch_to(phase_, depth_);
    work();
    since_ms_ = monotonic_milliseconds();
}

void Monitor::report(double fraction) {
    switch_to(phase_, depth_);
    if (depth_ == 1) {
        outer_fraction_ = fraction;
    }
    if (timeout_seconds_ > 0 && work_milliseconds() > 1000 * timeout_seconds_) {
        throw timeout_error(timeout_seconds_);
    }
    if (settings_.progress && !settings_.progress(outer_phase_, outer_fraction_)) {
        throw cancellation_error();
    }
    if (overseer_ != nullptr && outer_phase_ != Phase::computing) {
        aside([this] { overseer_->give_way(); });
    }
}

JobError cancellation_error() {
    return {ErrorCode::cancelled, "the job was cancelled"};
}

JobError timeout_error(double timeout_seconds) {
    return {ErrorCode::timeout, "the job ran past its timeout of " + format_number(timeout_seconds) + " s"};
}

} // namespace jetsum
