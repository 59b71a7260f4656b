// The options that `jetsum selftest` and `jetsum bench` share.
#pragma once

#include "daemon/common/arguments.hpp"
#include "daemon/common/json.hpp"
#include "jetsum.h"

namespace jetsum {

// What --memory names, or JETSUM_MEMORY_AUTO.
jetsum_memory_mode chosen_mode(const Arguments &arguments);

// That one; or for JETSUM_MEMORY_AUTO, all that suit the GPU that survey_gpu() described.
std::vector<jetsum_memory_mode> modes_to_try(jetsum_memory_mode chosen, const Json &gpu);

// The distinct names that `name_of` gives the library's kernels, or the one of them that --kernel names.
std::vector<std::string> chosen_kernels(const Arguments &arguments, const char *(*name_of)(const jetsum_kernel_info &));

} // namespace jetsum
