// The PTX with which a kernel loads a formula's arrays and computes its values: see kernels/formula/values.cuh.
//
// The code depends on the formula's text, and on each array's type and kind of layout. Addresses, shapes, strides and
// numbers follow the kernel's own arguments: for each source, a View for each array and then a double for each number.
#pragma once

#include "libcore/base/small_list.hpp"
#include "libcore/formula/formula.hpp"

namespace jetsum {

// A formula's arrays where the GPU finds them, as runs that start together. Without a formula, it is the one array.
struct DeviceSource {
    const BoundFormula *formula;
    View arrays[JETSUM_MAX_FORMULA_ARRAYS];

    size_t array_count() const { return formula != nullptr ? formula->arrays.size() : 1; }
};

using DeviceSources = SmallList<DeviceSource, 2>;

// Of the 4096 that a launch may pass. Any one formula fits.
constexpr size_t most_source_bytes =
    JETSUM_MAX_FORMULA_ARRAYS * sizeof(View) + (JETSUM_MAX_PARAMETERS - JETSUM_MAX_FORMULA_ARRAYS) * sizeof(f64);

// What an operand takes of those.
size_t source_bytes(const Array &array);
size_t source_bytes(const BoundFormula *formula); // null for a plain array

// Returns the end of what it wrote.
u8 *write_arguments(const DeviceSources &sources, u8 *to);

// Appends what tells one piece of generated code from another.
void append_key(const DeviceSources &sources, std::string &key);

// `ptx` is a module with just that kernel, whose values have the type `dtype`.
std::string with_loaders(std::string ptx, const std::string &kernel, jetsum_dtype dtype, const DeviceSources &sources);

} // namespace jetsum
