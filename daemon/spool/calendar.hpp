// How old a result is, by a clock that may leap.
//
// A leap forward may be a wrong clock or a board that was switched off, and nothing tells which. So each leap adds
// only a limited amount to the age of what came before it. What is made afterwards ages as usual.
#pragma once

#include "daemon/spool/spool.hpp"

#include <vector>

namespace jetsum {

// A date before jetsum existed comes from a clock that was never set.
constexpr double earliest_believable_time = 1735689600; // the start of 2025

// All times are in seconds.
class Calendar {
public:
    // Compares the clock with the spool's record of it, and brings that up to date. Without a record, `last_seen` is
    // the latest time that the spool is known to have been in use, or 0.
    Calendar(const Spool &spool, double most_per_leap, double last_seen);

    double now() const { return now_; }
    double age_of(double date) const;

private:
    struct Leap {
        double from;
        double to;
    };

    void record(const std::string &path, double uptime) const;

    double now_;
    double most_per_leap_;
    std::vector<Leap> leaps_;
};

} // namespace jetsum
