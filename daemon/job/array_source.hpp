// The ways that a job may write an array: inline, or as a file. Each is checked when the job is parsed, and becomes
// a reader when it is loaded.
#pragma once

#include "daemon/formats/reader.hpp"
#include "daemon/job/keys.hpp"

#include <functional>

namespace jetsum {

struct ArraySource {
    std::string path;       // of the file to open, or ""
    jetsum_dtype dtype = 0; // as the job gives it, or 0

    // `file` is null if there is no path. Numbers that have no type of their own are read as `number_type`.
    std::function<ReaderPointer(const SourceFile *file, jetsum_dtype number_type)> open;

    bool has_orientation = false; // the job has `transpose`, true or false
};

ArraySource parse_array_source(const Value &value);

// The words for an element type.
const Choices &dtype_choices();

} // namespace jetsum
