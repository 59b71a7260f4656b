// Element types: f32 f64
//
// The records of a formula's leaves, as reduce.cu makes them of an array's. Where it can, a warp reduces a leaf as it
// computes the values. Otherwise a block computes them into shared memory, so that all the passes that unusual data
// needs cost just one more copy of the formula's code.
#include "kernels/formula/values.cuh"
#include "kernels/reduce/block_leaf.cuh"
#include "kernels/reduce/computed_leaf.cuh"
#include "kernels/reduce/reductions.hpp"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;

constexpr u32 lanes = LeafShape<T>::row_length;

constexpr u32 leaf_length = LeafShape<T>::length;

template <typename Reduction>
JETSUM_DEVICE void reduce_by_block(const FormulaLeafArguments &arguments, u32 leaf_number) {
    constexpr u32 inputs = Reduction::inputs;
    JETSUM_SHARED Tile<T, leaf_length> tiles[inputs];
    const u32 first = leaf_number * leaf_length;
    const u32 count = smaller(arguments.count - first, u32(leaf_length));
    const u32 quads = divide_rounding_up(count, u32(quad_length));
    const auto index_of = [first](u32 quad) { return first + quad * quad_length; };
    tiles[0].template fill<lanes, 0>(quads, arguments.count, index_of);
    if (inputs == 2) {
        tiles[inputs - 1].template fill<lanes, 1>(quads, arguments.count, index_of);
    }
    sync_block();

    const BlockLeaf<T, inputs, rows_per_batch> leaf(tiles[0].values, tiles[inputs - 1].values, count,
                                                    arguments.settings);
    const auto record = Reduction::reduce(leaf, arguments.settings);
    if (thread_index() == 0) {
        static_cast<typename Reduction::Record *>(arguments.records)[leaf_number] = record;
    }
}

template <typename Reduction, bool has_warp_pass>
struct ByWarp {
    static JETSUM_DEVICE bool reduces(const FormulaLeafArguments & /*arguments*/, u32 /*leaf_number*/) { return false; }
};

template <typename Reduction>
struct ByWarp<Reduction, true> {
    static JETSUM_DEVICE bool reduces(const FormulaLeafArguments &arguments, u32 leaf_number) {
        if (arguments.leaves_per_block == 1 || leaf_number >= arguments.count / leaf_length) {
            return false;
        }
        bool gave_up = false;
        const ComputedLeaf<Reduction::inputs> leaf(leaf_number * leaf_length, arguments.settings, gave_up);
        const auto record = Reduction::reduce(leaf, arguments.settings);
        if (lane_index() == 0 && !gave_up) {
            static_cast<typename Reduction::Record *>(arguments.records)[leaf_number] = record;
        }
        return !gave_up;
    }
};

// Fact: whether NaNs are skipped.
template <typename Reduction, bool has_warp_pass = sizeof(T) == sizeof(f32)>
JETSUM_DEVICE void reduce_computed_leaves(FormulaLeafArguments arguments) {
    JETSUM_SHARED bool is_reduced[lanes / warp_size];
    arguments.settings.skip_nan = fact<0>(arguments.settings.skip_nan);
    const u32 first = block_index() * arguments.leaves_per_block;
    const bool reduced = ByWarp<Reduction, has_warp_pass>::reduces(arguments, first + warp_index());
    if (lane_index() == 0) {
        is_reduced[warp_index()] = reduced;
    }
    sync_block();
    JETSUM_NO_UNROLL
    for (u32 own = 0; own < arguments.leaves_per_block && (first + own) * leaf_length < arguments.count; ++own) {
        if (!is_reduced[own]) {
            reduce_by_block<Reduction>(arguments, first + own);
            sync_block();
        }
    }
}

} // namespace

JETSUM_KERNEL(lanes) sum_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaves<Reductions<T>::Sum>(arguments);
}

JETSUM_KERNEL(lanes) squares_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaves<Reductions<T>::Squares>(arguments);
}

JETSUM_KERNEL(lanes) dot_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaves<Reductions<T>::Dot>(arguments);
}

JETSUM_KERNEL(lanes) moments_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaves<Reductions<T>::Moments, false>(arguments);
}

JETSUM_KERNEL(lanes) extreme_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaves<Reductions<T>::Extreme>(arguments);
}
