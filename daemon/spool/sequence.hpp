// The order in which a spool has accepted its jobs.
//
// A sequence number orders the queue. It cannot order results alone, since a spool that is rebuilt, or restored from a
// backup, counts through the same numbers again. So each start of the daemon begins an era, numbered above the last
// and no lower than the clock's seconds. The clock thus matters only once the spool's own count has been lost.
#pragma once

#include "daemon/spool/spool.hpp"

#include <cstdint>
#include <string>

namespace jetsum {

struct Serial {
    uint64_t era = 0; // 0 in the tickets of release 0.1.0
    uint64_t sequence = 0;
};

// Whether one job is older than another. An era that this spool has yet to reach is another's, restored from
// elsewhere, and so counts as older than all of its own.
class AgeOrder {
public:
    explicit AgeOrder(const Spool &spool);
    bool operator()(const Serial &left, const Serial &right) const;

private:
    uint64_t latest_era_ = UINT64_MAX;
};

// Numbers that rise across restarts. They are reserved in blocks, so that few of them cost a sync.
class SequenceNumbers {
public:
    // If the spool has lost its count, every result is read to find it again, and `keep_alive` is called meanwhile.
    SequenceNumbers(const Spool &spool, void (*keep_alive)());
    Serial take();

    // For a ticket that has been found, in case it came from another spool.
    void stay_above(const Serial &serial);

private:
    std::string folder_;
    std::string mark_;
    Serial next_;
    uint64_t reserved_ = 0;
};

} // namespace jetsum
