// Calibrates `auto` on a workload, and judges how it then chooses.
#pragma once

#include "daemon/common/json.hpp"
#include "daemon/selftest/trial.hpp"

namespace jetsum {

// Gives {"kernel", "dtype", "verdicts", "worst"}. A verdict is {"size", "placement", "cpu_ms", "gpu_ms", "chose",
// "better", "ratio"}, where the ratio is auto's time over the better back end's. Apart from the two ends, their
// sizes lie between those that were calibrated on.
Json calibrate(jetsum_context *context, const Workload &workload, std::int64_t largest);

} // namespace jetsum
