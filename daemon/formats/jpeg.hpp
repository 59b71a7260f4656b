// JPEG images, through libjpeg.
#pragma once

#include "daemon/formats/reader.hpp"

namespace jetsum {

// Gives u8: height × width for gray, and height × width × 3 for colour. A camera's note of its orientation is ignored.
ReaderPointer open_jpeg(const SourceFile &file);

} // namespace jetsum
