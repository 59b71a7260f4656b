// Walks find packets that lie `step` elements apart, from an index that is a multiple of a packet's length. Unlike a
// Cursor they never branch, so that several loads can be in flight. next() gives a packet's address, and takes a step.
#pragma once

#include "kernels/common/cursor.cuh"

namespace jetsum {

// For a run that starts_on_packet().
template <typename T, u32 step>
class PackedWalk {
public:
    JETSUM_DEVICE PackedWalk(const View &view, u32 index) : next_(packed_pointer<const T>(view) + index) {}

    JETSUM_DEVICE const T *next() {
        const T *packet = next_;
        next_ += step;
        return packet;
    }

private:
    const T *next_;
};

// For pitched rows too. It covers fewer than 2^30 elements.
template <typename T, u32 step>
class PitchedWalk {
public:
    // Whether each packet of the run is aligned and within a row, and the rows have one pitch.
    static JETSUM_DEVICE bool suits(const View &view) {
        constexpr u32 length = Packet<T>::length;
        const bool has_packed_rows = view.column_stride() == i64(sizeof(T));
        const bool has_whole_packets = (u32(view.columns()) | u32(view.first)) % length == 0;
        const bool is_aligned = (u32(reinterpret_cast<usize>(view.origin)) | u32(view.row_stride())) % 16 == 0;
        return starts_on_packet(view) || (view.is_matrix() && has_packed_rows && has_whole_packets && is_aligned);
    }

    JETSUM_DEVICE PitchedWalk(const View &view, u32 index) {
        if (view.packed != 0) {
            address_ = reinterpret_cast<const u8 *>(packed_pointer<T>(view) + index);
            return;
        }
        const u64 position = u64(view.first + index);
        const u64 width = u64(view.columns());
        const u64 row = position / width;
        const u64 column = position - row * width;
        address_ = view.origin + i64(row) * view.row_stride() + column * sizeof(T);
        const i64 gap = view.row_stride() - i64(width * sizeof(T));
        width_ = u32(smaller(width, u64(endless)));
        left_in_row_ = u32(smaller(width - column, u64(endless)));
        column_step_ = step % width_;
        byte_step_ += step / width_ * gap;
        wrapping_byte_step_ = byte_step_ + gap;
    }

    JETSUM_DEVICE const T *next() {
        const T *packet = reinterpret_cast<const T *>(address_);
        const bool wraps = left_in_row_ <= column_step_;
        left_in_row_ += (wraps ? width_ : 0) - column_step_;
        address_ += wraps ? wrapping_byte_step_ : byte_step_;
        return packet;
    }

private:
    static constexpr u32 endless = 1U << 30;

    const u8 *address_;
    i64 byte_step_ = step * sizeof(T);
    i64 wrapping_byte_step_ = 0; // when it passes the end of one row more
    u32 width_ = endless;
    u32 left_in_row_ = endless;
    u32 column_step_ = 0;
};

} // namespace jetsum
