// NumPy's .npz archives, compressed or not, through minizip.
#pragma once

#include "daemon/formats/reader.hpp"

namespace jetsum {

// `name` may be "" if the archive holds one array.
ReaderPointer open_npz(const SourceFile &file, const std::string &name);

} // namespace jetsum
