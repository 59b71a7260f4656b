// Applies the retention limits from time to time, in a child process: a sweep reads every result.
#pragma once

#include "daemon/config/settings.hpp"
#include "daemon/supervisor/child_process.hpp"

namespace jetsum {

class Sweeper {
public:
    Sweeper(const Spool &spool, const Settings &settings) : spool_(spool), settings_(settings) {}

    // There are new results, or new limits.
    void note_change() { has_changed_ = true; }

    // Starts a sweep if one is due, and notices when it has ended.
    void attend();
    double next_due() const;

    void stop() { child_.reset(); }

    // Here and now, for a daemon that is about to exit.
    void sweep_and_wait();

private:
    const Spool &spool_;
    const Settings &settings_;
    std::optional<ChildProcess> child_;
    bool has_changed_ = true;
    double started_at_ = 0;
    double rested_at_ = 0;
};

} // namespace jetsum
