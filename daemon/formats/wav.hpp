// WAV sound. libsndfile reads the header, and the samples then stream as raw data does.
#pragma once

#include "daemon/formats/reader.hpp"

namespace jetsum {

// Gives samples × channels, unscaled. Mono is 1-D, unless it is to have an axis of channels to choose from.
ReaderPointer open_wav(const SourceFile &file, bool keeps_channel_axis);

} // namespace jetsum
