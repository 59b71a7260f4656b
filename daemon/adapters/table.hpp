// The adapters, each defined in the file of its kernel family.
#pragma once

#include "daemon/job/task.hpp"

namespace jetsum {

Adapter reduce_adapter();
Adapter axpy_adapter();
Adapter histogram_adapter();
Adapter gray_adapter();
Adapter sobel_adapter();
Adapter heat_adapter();
Adapter integrate_adapter();
Adapter slater_adapter();
Adapter deposit_adapter();
Adapter segment_sum_adapter();
Adapter map_adapter();

} // namespace jetsum
