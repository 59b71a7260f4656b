// Part of an array, or the same in another order: the keys `column`, `slice` and `transpose`, applied in that order.
#pragma once

#include "daemon/formats/reader.hpp"

#include <optional>

namespace jetsum {

// One item of a NumPy index: 5, 1:9:2 or "...". Negative numbers count from the end.
struct SliceItem {
    enum Kind { index, range, ellipsis };

    Kind kind = range;
    std::optional<std::int64_t> start;
    std::optional<std::int64_t> stop;
    std::int64_t step = 1;
};

struct Selection {
    std::vector<std::int64_t> columns; // along the last axis, which goes if there is only one; none means all
    std::vector<SliceItem> slice;
    bool transpose = false;
};

// It streams, unless it reverses an axis or transposes: then it holds what it has picked. A choice that the array's
// shape does not allow is an invalid_input that starts with `subject`.
ReaderPointer select_from(ReaderPointer reader, const Selection &selection, const std::string &subject);

// Repeats it along the axes that it lacks or has only one of, as NumPy does. It then holds the original.
ReaderPointer broadcast_to(ReaderPointer reader, const Shape &shape);

} // namespace jetsum
