// The kernels that a job may name. daemon/job/task.hpp says how to add one.
#include "daemon/adapters/table.hpp"

namespace jetsum {

const std::vector<Adapter> &all_adapters() {
    static const std::vector<Adapter> adapters = {
        reduce_adapter(),  axpy_adapter(),        histogram_adapter(), gray_adapter(),
        sobel_adapter(),   heat_adapter(),        integrate_adapter(), slater_adapter(),
        deposit_adapter(), segment_sum_adapter(), map_adapter(),
    };
    return adapters;
}

} // namespace jetsum
