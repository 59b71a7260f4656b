// One workload at one size, timed as a caller sees it: from the call to its return.
#pragma once

#include "daemon/bench/workloads.hpp"

namespace jetsum {

class TimedCall {
public:
    TimedCall(jetsum_context *context, bool has_gpu, const Workload &workload, std::int64_t count, Placement placement);

    double median_ms(jetsum_backend backend) const;

    // The first's time over the second's. They take turns, so that whatever slows the machine slows both.
    double median_ratio(jetsum_backend first, jetsum_backend second) const;

    jetsum_backend last_backend() const;

private:
    double mean_ms(jetsum_backend backend, int repeats) const;

    Trial trial_;
    Workload::Call call_;
};

struct Times {
    double cpu_ms;
    double gpu_ms; // 0 without a GPU
};

Times times_in_buffers(jetsum_context *context, bool has_gpu, const Workload &workload, std::int64_t count);
double gpu_ms_from_own_memory(jetsum_context *context, const Workload &workload, std::int64_t count);

double median(std::vector<double> values);

} // namespace jetsum
