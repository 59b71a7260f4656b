// Element types: f32 f64
//
// A whole reduction of one leaf in one launch. Such a call's time is latency, so a block takes the leaf, a thread to
// each of its lanes, with all its loads in flight at once.
#include "kernels/reduce/answers.cuh"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;

constexpr u32 lanes = LeafShape<T>::row_length;

// The passes of leaf.hpp. Every thread gets each pass's result.
template <u32 inputs>
class BlockLeaf {
public:
    JETSUM_DEVICE explicit BlockLeaf(const ShortArguments &arguments) : arguments_(arguments) {}

    JETSUM_DEVICE u32 count() const { return arguments_.count; }

    template <typename Lanes>
    JETSUM_DEVICE Lanes run(const Lanes &start) const {
        return add_to_lanes<rows_in_flight>(start, 0);
    }

    template <typename Lanes>
    JETSUM_DEVICE Lanes rerun(const Lanes &start, int shift) const {
        return add_to_lanes<1>(start, shift);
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
        const T x = static_cast<const T *>(arguments_.x)[LeafShape<T>::sample_index(lane_index(), count())];
        start.add(x, arguments_.settings.skip_nan == 0 || is_number(x));
        return fold_warp(start);
    }

private:
    static constexpr u32 rows_in_flight = leaf_rows * sizeof(f32) / sizeof(T) / inputs;

    // Calls add(x, y, row) for this thread's lane, in whole steps. Past the end, the last element is repeated.
    template <u32 rows, typename Add>
    JETSUM_DEVICE void visit(const Add &add) const {
        JETSUM_NO_UNROLL
        for (u32 first_row = 0; first_row * lanes < count(); first_row += rows) {
            T x[rows];
            T y[rows];
            JETSUM_UNROLL
            for (u32 row = 0; row < rows; ++row) {
                const u32 index = smaller(index_in(first_row + row), count() - 1);
                x[row] = static_cast<const T *>(arguments_.x)[index];
                y[row] = inputs == 2 ? static_cast<const T *>(arguments_.y)[index] : x[row];
            }
            JETSUM_UNROLL
            for (u32 row = 0; row < rows; ++row) {
                add(x[row], y[row], first_row + row);
            }
        }
    }

    template <u32 rows, typename Lanes>
    JETSUM_DEVICE Lanes add_to_lanes(Lanes own, int shift) const {
        const bool keeps_nan = arguments_.settings.skip_nan == 0;
        visit<rows>([&](T x, T y, u32 row) {
            if (shift != 0) {
                Lanes::rescale(x, y, shift);
            }
            own.add(x, y, index_in(row) < count() && (keeps_nan || (is_number(x) && is_number(y))));
            if ((row + 1) % rows_per_batch == 0) {
                own.end_batch();
            }
        });
        own.end_batch();
        return fold_block(own);
    }

    template <u32 rows, typename Tally>
    JETSUM_DEVICE Tally add_to_tally(Tally own) const {
        visit<rows>([&](T x, T y, u32 row) {
            if (index_in(row) < count()) {
                own.add(x, y, index_in(row));
            }
        });
        return fold_block(own);
    }

    static JETSUM_DEVICE u32 index_in(u32 row) { return row * lanes + thread_index(); }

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

    const ShortArguments &arguments_;
};

template <typename Reduction>
JETSUM_DEVICE void reduce_short(const ShortArguments &arguments) {
    const BlockLeaf<Reduction::inputs> leaf(arguments);
    write_answers(arguments.answers, Reduction::widen(Reduction::reduce(leaf, arguments.settings)));
}

} // namespace

JETSUM_KERNEL(lanes) sum_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Sum>(arguments);
}

JETSUM_KERNEL(lanes) squares_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Squares>(arguments);
}

JETSUM_KERNEL(lanes) dot_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Dot>(arguments);
}

JETSUM_KERNEL(lanes) moments_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Moments>(arguments);
}

JETSUM_KERNEL(lanes) extreme_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Extreme>(arguments);
}
