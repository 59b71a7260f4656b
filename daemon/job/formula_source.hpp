// An array given as a formula: over numbers and arrays under `params`, the columns of a `file`, and coordinates.
#pragma once

#include "daemon/job/array_source.hpp"

namespace jetsum {

ArraySource formula_source(const Keys &keys, jetsum_dtype dtype);

} // namespace jetsum
