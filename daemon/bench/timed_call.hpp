// One workload at one size, timed as a caller sees it: from the call to its return.
#pragma once

#include "daemon/selftest/trial.hpp"

namespace jetsum {

struct Times {
    double cpu_ms;
    double gpu_ms; // 0 without a GPU
};

class TimedCall {
public:
    TimedCall(jetsum_context *context, bool has_gpu, const Workload &workload, std::int64_t count, Placement placement);

    double median_ms(jetsum_backend backend) const;

    // The CPU goes last, which leaves any buffers on its side.
    Times times() const;

    // The first's time over the second's. They take turns, so that whatever slows the machine slows both.
    double median_ratio(jetsum_backend first, jetsum_backend second) const;

    jetsum_timing last_timing() const;

private:
    double mean_ms(jetsum_backend backend, int repeats) const;

    jetsum_context *context_;
    bool has_gpu_;
    Trial trial_;
};

double median(std::vector<double> values);

} // namespace jetsum
