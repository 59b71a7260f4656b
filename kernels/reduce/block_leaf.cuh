// The passes of leaf.hpp over packed floats, made by a block with a thread for each lane. Every thread gets each pass's
// result.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/reduce/float_sum.hpp"

namespace jetsum {

// Loads are issued `rows_in_flight` at a time.
template <typename T, u32 inputs, u32 rows_in_flight>
class BlockLeaf {
public:
    JETSUM_DEVICE BlockLeaf(const T *x, const T *y, u32 count, ReduceSettings settings)
        : x_(x), y_(y), count_(count), keeps_nan_(settings.skip_nan == 0) {}

    JETSUM_DEVICE u32 count() const { return count_; }

    template <typename Lanes>
    JETSUM_DEVICE Lanes run(Lanes own) const {
        if (count_ == LeafShape<T>::length && keeps_nan_) {
            visit<rows_in_flight, true>([&](T x, T y, u32 /*row*/, u32 place) {
                own.add(x, y, KeepAll{});
                if ((place + 1) % rows_per_batch == 0) {
                    own.end_batch();
                }
            });
        } else {
            add_with_care<(rows_in_flight < 8 ? 1 : 8)>(own, 0);
        }
        return fold_block(own);
    }

    template <typename Lanes>
    JETSUM_DEVICE Lanes rerun(Lanes own, int shift) const {
        add_with_care<1>(own, shift);
        return fold_block(own);
    }

    template <typename Tally>
    JETSUM_DEVICE Tally tally(const Tally &start) const {
        return add_to_tally<rows_in_flight>(start);
    }

    template <typename Tally>
    JETSUM_DEVICE Tally retally(const Tally &start) const {
        return add_to_tally<1>(start);
    }

    template <typename Sample>
    JETSUM_DEVICE Sample sample(Sample start) const {
        const T x = x_[LeafShape<T>::sample_index(lane_index(), count_)];
        start.add(x, keeps_nan_ || is_number(x));
        return fold_warp(start);
    }

private:
    static constexpr u32 lanes = LeafShape<T>::row_length;

    static JETSUM_DEVICE u32 index_in(u32 row) { return row * lanes + thread_index(); }

    // Calls add(x, y, row, its place in the step) for this thread's lane. Past the end, the last element is repeated.
    template <u32 rows, bool is_whole, typename Add>
    JETSUM_DEVICE void visit(const Add &add) const {
        JETSUM_NO_UNROLL
        for (u32 first_row = 0; first_row * lanes < (is_whole ? LeafShape<T>::length : count_); first_row += rows) {
            T x[rows];
            T y[rows];
            JETSUM_UNROLL
            for (u32 row = 0; row < rows; ++row) {
                const u32 index = is_whole ? index_in(first_row) : smaller(index_in(first_row + row), count_ - 1);
                const u32 offset = is_whole ? row * lanes : 0;
                x[row] = (x_ + index)[offset];
                y[row] = inputs == 2 ? (y_ + index)[offset] : x[row];
            }
            JETSUM_UNROLL
            for (u32 row = 0; row < rows; ++row) {
                add(x[row], y[row], first_row + row, row);
            }
        }
    }

    template <u32 rows, typename Lanes>
    JETSUM_DEVICE void add_with_care(Lanes &own, int shift) const {
        visit<rows, false>([&](T x, T y, u32 row, u32 /*place*/) {
            if (shift != 0) {
                Lanes::rescale(x, y, shift);
            }
            own.add(x, y, index_in(row) < count_ && (keeps_nan_ || (is_number(x) && is_number(y))));
            if ((row + 1) % rows_per_batch == 0) {
                own.end_batch();
            }
        });
        own.end_batch();
    }

    template <u32 rows, typename Tally>
    JETSUM_DEVICE Tally add_to_tally(Tally own) const {
        visit<rows, false>([&](T x, T y, u32 row, u32 /*place*/) {
            if (index_in(row) < count_) {
                own.add(x, y, index_in(row));
            }
        });
        return fold_block(own);
    }

    // In halves, with every warp doing the same work.
    template <typename Value>
    static JETSUM_DEVICE Value fold_block(const Value &own) {
        JETSUM_SHARED Value of_lane[lanes];
        of_lane[thread_index()] = own;
        sync_block();
        Value parts[lanes / warp_size];
        JETSUM_UNROLL
        for (u32 part = 0; part < lanes / warp_size; ++part) {
            parts[part] = of_lane[part * warp_size + lane_index()];
        }
        sync_block();
        JETSUM_UNROLL
        for (u32 half = lanes / warp_size / 2; half > 0; half /= 2) {
            JETSUM_UNROLL
            for (u32 part = 0; part < half; ++part) {
                parts[part] = merge(parts[part], parts[part + half]);
            }
        }
        return fold_warp(parts[0]);
    }

    const T *x_;
    const T *y_;
    u32 count_;
    bool keeps_nan_;
};

} // namespace jetsum
