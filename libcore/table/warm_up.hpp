// Compiling the device code that the table lists, ahead of the calls that need it.
#pragma once

#include "libcore/gpu/gpu.hpp"
#include "libcore/table/kernel_row.hpp"

namespace jetsum {

// `name` is a kernel's, a family's or another of a row's names, or null for all. Throws if it is none of them.
std::vector<const KernelRow *> rows_called(const char *name);

void for_each_fused_kernel(const KernelRow &row, FunctionRef<void(const char *module, const char *name)> use);

// `dtype` is 0 for all.
void warm_up(Gpu &gpu, const std::vector<const KernelRow *> &rows, jetsum_dtype dtype, jetsum_timing &timing);

} // namespace jetsum
