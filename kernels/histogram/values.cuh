// Hands every value of a launch to some thread's visitor, in no particular order.
#pragma once

#include "kernels/common/cursor.cuh"
#include "kernels/histogram/histogram.hpp"

namespace jetsum {

// A visitor has add(values), for an array of any length.
template <typename T, typename Visitor>
JETSUM_DEVICE void visit_one(T value, Visitor &visitor) {
    const T values[1] = {value};
    visitor.add(values);
}

template <typename T, typename Visitor>
JETSUM_DEVICE void visit_packet(const Packet<T> &packet, Visitor &visitor) {
    T values[Packet<T>::length];
    JETSUM_UNROLL
    for (u32 index = 0; index < Packet<T>::length; ++index) {
        values[index] = packet[index];
    }
    visitor.add(values);
}

// A row is whole packets, with fewer than 16 elements before them and after them. Those go with segment 0, one
// to a lane.
template <typename T, typename Visitor>
JETSUM_DEVICE void visit_segment(const T *row, u32 row_length, u32 segment, Visitor &visitor) {
    constexpr u32 length = Packet<T>::length;
    constexpr u32 loads = packets_per_segment / warp_size;
    const u32 head = smaller(row_length, (0 - u32(reinterpret_cast<usize>(row))) % 16 / u32(sizeof(T)));
    const u32 packets = (row_length - head) / length;
    const u32 first = segment * packets_per_segment + lane_index();
    const T *start = row + (head + first * length);

    Packet<T> loaded[loads];
    JETSUM_UNROLL
    for (u32 turn = 0; turn < loads; ++turn) {
        if (first + turn * warp_size < packets) {
            loaded[turn] = load_packet(start + turn * warp_size * length);
        }
    }
    JETSUM_UNROLL
    for (u32 turn = 0; turn < loads; ++turn) {
        if (first + turn * warp_size < packets) {
            visit_packet(loaded[turn], visitor);
        }
    }
    if (first < row_length - packets * length) {
        visit_one(row[first < head ? first : first + packets * length], visitor);
    }
}

template <typename T, typename Visitor>
JETSUM_DEVICE void visit_rows(const View &x, Segments segments, Visitor &visitor) {
    const u32 warp = grid_thread_index() / warp_size;
    const u32 warps = grid_thread_count() / warp_size;
    const u32 row_step = warps / segments.per_row;
    const u32 segment_step = warps % segments.per_row;
    u32 segment = warp % segments.per_row;
    JETSUM_NO_UNROLL
    for (u32 row = warp / segments.per_row; row < u32(x.rows());) {
        const T *start = reinterpret_cast<const T *>(x.at(row, 0));
        visit_segment(start, u32(x.columns()), segment, visitor);
        segment += segment_step;
        const bool wraps = segment >= segments.per_row;
        segment -= wraps ? segments.per_row : 0;
        row += row_step + (wraps ? 1 : 0);
    }
}

// A warp stays in one stretch for a while, so that its cursors seldom have to find a row.
template <typename T, typename Visitor>
JETSUM_DEVICE void visit_any_layout(const View &x, Segments segments, Visitor &visitor) {
    constexpr u32 stretch = elements_per_loose_segment;
    const u32 step = grid_thread_count() / warp_size * stretch;
    Cursor<T> cursor(x);
    JETSUM_NO_UNROLL
    for (u32 first = grid_thread_index() / warp_size * stretch; first < segments.values; first += step) {
        const u32 end = smaller(first + stretch, segments.values);
        JETSUM_NO_UNROLL
        for (u32 index = first + lane_index(); index < end; index += warp_size) {
            visit_one(cursor.load(index), visitor);
        }
    }
}

template <typename T, typename Visitor>
JETSUM_DEVICE void visit_values(const View &x, Segments segments, Visitor &visitor) {
    if (segments.per_row != 0) {
        visit_rows<T>(x, segments, visitor);
    } else {
        visit_any_layout<T>(x, segments, visitor);
    }
}

} // namespace jetsum
