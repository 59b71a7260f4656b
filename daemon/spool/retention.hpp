// Deletes old results, so that a spool left alone does not fill its disk.
#pragma once

#include "daemon/config/settings.hpp"
#include "daemon/spool/spool.hpp"

#include <cstddef>

namespace jetsum {

struct SweepOutcome {
    size_t removed = 0;
    size_t incomplete = 0; // of those, how many left behind files that only their owner may delete
};

// Oldest first, by the order of acceptance. The newest result is never removed for its size. A result vanishes whole.
SweepOutcome sweep_results(const Spool &spool, const RetentionLimits &limits);

} // namespace jetsum
