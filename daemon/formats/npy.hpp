// NumPy's .npy format: versions 1 to 3 in, version 1 out.
#pragma once

#include "daemon/formats/binary.hpp"

#include <optional>

namespace jetsum {

// Without an offset, it is the first array, and more of the file after it gets a warning.
ReaderPointer open_npy(const SourceFile &file, std::optional<std::uint64_t> offset = std::nullopt);

BinaryLayout read_npy_header(const SourceFile &file, std::uint64_t offset);

// What goes before the packed elements. Its length does not depend on shape[0], so that it can be written again
// once a growing array is complete.
std::string npy_header(jetsum_dtype dtype, const Shape &shape);

} // namespace jetsum
