// An array in a file: which keys go with which kind, and which reader opens it.
#pragma once

#include "daemon/job/array_source.hpp"

namespace jetsum {

// Its reader has picked the columns of a table, and of nothing else.
ArraySource file_source(const Value &file, jetsum_dtype dtype, const Keys &keys);

// These columns of a table, whatever the file is called.
ArraySource table_source(const Value &file, const Keys &keys, const std::vector<std::string> &columns);

} // namespace jetsum
