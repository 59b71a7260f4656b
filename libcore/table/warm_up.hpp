// Compiling the device code that the table lists, ahead of the calls that need it.
#pragma once

#include "libcore/gpu/gpu.hpp"

namespace jetsum {

// `name` is a kernel's, a family's or another of a row's names, or null for all. Throws if it is none of them.
void require_kernel_name(const char *name);

// `dtype` is 0 for all.
void warm_up(Gpu &gpu, const char *name, jetsum_dtype dtype, jetsum_timing &timing);

} // namespace jetsum
