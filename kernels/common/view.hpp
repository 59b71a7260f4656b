// The one description of an array that kernels are given, on either back end: a run of elements in C order,
// wherever each of them is stored.
//
// It says nothing of what is computed, so a formula is a list of views, and a grouping can be a division of a view's
// axes into outer and inner ones. What differs from kernel to kernel is only how a view is read:
//   at(), Row          by row and column, once the host has resolved the view to a matrix_view()
//   locate(), Cursor   by index, in any layout
//   the packet walks   16 bytes at a time
#pragma once

#include "kernels/common/portable.hpp"

namespace jetsum {

constexpr int max_axes = 4;

// Unused axes have length 1 and come first. A "row" lies along the last axis.
struct View {
    u8 *origin; // of the array's element 0; null if there is no array
    i64 first;  // the run's element 0 is this one of the array's
    i64 shape[max_axes];
    i64 strides[max_axes]; // in bytes
    u32 size;              // of an element
    u32 aligned;           // every element is on a multiple of its size
    u32 packed;            // aligned, and each element follows the one before
    u32 is_computed;       // a formula stands at `origin`, and only gather() and a GpuCall can read it

    JETSUM_INLINE i64 rows() const { return shape[max_axes - 2]; }
    JETSUM_INLINE i64 columns() const { return shape[max_axes - 1]; }
    JETSUM_INLINE i64 row_stride() const { return strides[max_axes - 2]; }
    JETSUM_INLINE i64 column_stride() const { return strides[max_axes - 1]; }
    JETSUM_INLINE bool is_matrix() const { return shape[0] == 1 && shape[1] == 1; }

    // Only if `first` is 0.
    JETSUM_INLINE u8 *at(i64 row, i64 column) const { return origin + (row * row_stride() + column * column_stride()); }
};

// Reads or writes one row of a matrix_view() whose elements are aligned.
template <typename T>
class Row {
public:
    JETSUM_INLINE Row(const View &matrix, i64 row) : start_(matrix.at(row, 0)), stride_(matrix.column_stride()) {}

    JETSUM_INLINE T *data() const { return reinterpret_cast<T *>(start_); }
    JETSUM_INLINE bool is_packed() const { return stride_ == i64(sizeof(T)); }
    JETSUM_INLINE T &operator[](i64 index) const { return *reinterpret_cast<T *>(start_ + index * stride_); }

private:
    u8 *start_;
    i64 stride_;
};

struct RowPosition {
    u8 *address;
    i64 remaining; // in this row, counting the element itself
};

JETSUM_INLINE RowPosition locate(const View &view, i64 index) {
    u64 rest = u64(view.first + index);
    RowPosition position = {view.origin, 0};
    JETSUM_UNROLL
    for (int axis = max_axes - 1; axis >= 0; --axis) {
        const u64 length = u64(view.shape[axis]);
        const u64 outer = axis == 0 || rest < length ? 0 : rest / length;
        const i64 along = i64(rest - outer * length);
        position.address += along * view.strides[axis];
        if (axis == max_axes - 1) {
            position.remaining = view.shape[axis] - along;
        }
        rest = outer;
    }
    return position;
}

JETSUM_INLINE View packed_view(const void *data, u32 size, i64 count) {
    return {static_cast<u8 *>(const_cast<void *>(data)), 0, {1, 1, 1, count}, {0, 0, 0, size}, size, 1, 1, 0};
}

JETSUM_INLINE View computed_view(const void *formula, u32 size, i64 count) {
    View view = packed_view(formula, size, count);
    view.aligned = view.packed = 0;
    view.is_computed = 1;
    return view;
}

JETSUM_INLINE View matrix_view(const void *origin, u32 size, i64 rows, i64 columns, i64 row_stride, i64 column_stride) {
    const bool aligned =
        ((reinterpret_cast<usize>(origin) | usize(row_stride) | usize(column_stride)) & (size - 1)) == 0;
    const bool packed = aligned && column_stride == size && (rows == 1 || row_stride == columns * size);
    return {static_cast<u8 *>(const_cast<void *>(origin)),
            0,
            {1, 1, rows, columns},
            {0, 0, row_stride, column_stride},
            size,
            aligned ? 1U : 0U,
            packed ? 1U : 0U,
            0};
}

// The first `count` elements of a run that stays within one row, as a matrix of that row.
JETSUM_INLINE View row_view(const View &run, i64 count) {
    return matrix_view(locate(run, 0).address, run.size, 1, count, 0, run.column_stride());
}

// The run that starts `count` elements later.
JETSUM_INLINE View advanced(View view, i64 count) {
    view.first += count;
    return view;
}

// The run as a plain pointer; only if it is packed.
template <typename T>
JETSUM_INLINE T *packed_pointer(const View &view) {
    return reinterpret_cast<T *>(view.origin) + view.first;
}

// Whether a GPU can move the run 16 bytes at a time from its start.
JETSUM_INLINE bool starts_on_packet(const View &view) {
    return view.packed != 0 && reinterpret_cast<usize>(view.origin + view.first * view.size) % 16 == 0;
}

} // namespace jetsum
