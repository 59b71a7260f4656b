// Unpacks the embedded PTX, which gzip shrinks to a seventh.
#pragma once

#include <string>

namespace jetsum {

// For the build's own files; not for users' files.
std::string gunzip(const unsigned char *begin, const unsigned char *end);

} // namespace jetsum
