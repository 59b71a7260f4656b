#include "kernels/copy/copy.hpp"

#include <cstring>

namespace jetsum {
namespace {

template <usize size>
void copy_strided(const u8 *from, i64 from_stride, u8 *to, i64 to_stride, i64 count) {
    for (i64 index = 0; index < count; ++index) {
        std::memcpy(to + index * to_stride, from + index * from_stride, size);
    }
}

void copy_row(const u8 *from, i64 from_stride, u8 *to, i64 to_stride, i64 count, u32 size) {
    if (from_stride == size && to_stride == size) {
        std::memcpy(to, from, usize(count) * size);
    } else if (size == 1) {
        copy_strided<1>(from, from_stride, to, to_stride, count);
    } else if (size == 2) {
        copy_strided<2>(from, from_stride, to, to_stride, count);
    } else if (size == 4) {
        copy_strided<4>(from, from_stride, to, to_stride, count);
    } else {
        copy_strided<8>(from, from_stride, to, to_stride, count);
    }
}

// Calls visit(address, index, length) for each piece of a row.
template <typename Visit>
void for_each_row(const View &elements, i64 count, const Visit &visit) {
    for (i64 index = 0; index < count;) {
        const RowPosition position = locate(elements, index);
        const i64 length = smaller(position.remaining, count - index);
        visit(position.address, index, length);
        index += length;
    }
}

} // namespace

void gather(const View &from, i64 count, void *to) {
    if (from.is_computed != 0) {
        const auto &run = *reinterpret_cast<const ComputedRun *>(from.origin);
        run.compute(run, from.first, count, to);
        return;
    }
    const u32 size = from.size;
    for_each_row(from, count, [&](const u8 *row, i64 index, i64 length) {
        copy_row(row, from.strides[max_axes - 1], static_cast<u8 *>(to) + index * size, size, length, size);
    });
}

void scatter(const void *from, i64 count, const View &to) {
    const u32 size = to.size;
    for_each_row(to, count, [&](u8 *row, i64 index, i64 length) {
        copy_row(static_cast<const u8 *>(from) + index * size, size, row, to.strides[max_axes - 1], length, size);
    });
}

} // namespace jetsum
