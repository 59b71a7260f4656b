// Copying elements between layouts, on either side.
#pragma once

#include "kernels/common/view.hpp"

namespace jetsum {

struct CopyArguments {
    View from;
    View to;
    u32 count;
};

constexpr u32 copy_threads = 256;

// What the origin of a computed view points to, on the CPU.
struct ComputedRun {
    void (*compute)(const ComputedRun &run, i64 first, i64 count, void *to);
};

// On the CPU, to and from packed memory.
void gather(const View &from, i64 count, void *to);
void scatter(const void *from, i64 count, const View &to);

// The run itself if it is packed, or else a copy of it in `spare`.
template <typename T>
const T *packed_or_gathered(const View &from, i64 count, T *spare) {
    if (from.packed != 0) {
        return packed_pointer<const T>(from);
    }
    gather(from, count, spare);
    return spare;
}

} // namespace jetsum
