// A formula's values on the CPU, a block at a time, so that they reach the kernel from the cache.
#pragma once

#include "libcore/formula/formula.hpp"

namespace jetsum {

// The `compute` of a BoundFormula. Any threads may call it at once.
void compute_on_cpu(const ComputedRun &formula, i64 first, i64 count, void *to);

// What each of them keeps for that.
size_t cpu_memory_bytes(const BoundFormula &formula);

} // namespace jetsum
