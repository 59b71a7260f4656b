// Element types: f32 f64
//
// The records of a formula's leaves, as reduce.cu makes them of an array's. A block computes a leaf's values once, into
// shared memory, so the passes that unusual data needs cost no further copy of the formula's code.
#include "kernels/formula/values.cuh"
#include "kernels/reduce/block_leaf.cuh"
#include "kernels/reduce/reductions.hpp"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;

constexpr u32 lanes = LeafShape<T>::row_length;

// Fact: whether NaNs are skipped.
template <typename Reduction>
JETSUM_DEVICE void reduce_computed_leaf(const FormulaLeafArguments &arguments) {
    constexpr u32 inputs = Reduction::inputs;
    JETSUM_SHARED Tile<T, LeafShape<T>::length> tiles[inputs];
    const u32 first = block_index() * LeafShape<T>::length;
    const u32 count = smaller(u32(arguments.count) - first, u32(LeafShape<T>::length));
    const u32 quads = divide_rounding_up(count, u32(quad_length));
    const auto index_of = [first](u32 quad) { return u64(first + quad * quad_length); };
    tiles[0].template fill<lanes, 0>(quads, arguments.count, index_of);
    if (inputs == 2) {
        tiles[inputs - 1].template fill<lanes, 1>(quads, arguments.count, index_of);
    }
    sync_block();

    const ReduceSettings settings = {fact<0>(arguments.settings.skip_nan), arguments.settings.largest};
    const BlockLeaf<T, inputs, rows_per_batch> leaf(tiles[0].values, tiles[inputs - 1].values, count, settings);
    const auto record = Reduction::reduce(leaf, settings);
    if (thread_index() == 0) {
        static_cast<typename Reduction::Record *>(arguments.records)[block_index()] = record;
    }
}

} // namespace

JETSUM_KERNEL(lanes) sum_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaf<Reductions<T>::Sum>(arguments);
}

JETSUM_KERNEL(lanes) squares_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaf<Reductions<T>::Squares>(arguments);
}

JETSUM_KERNEL(lanes) dot_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaf<Reductions<T>::Dot>(arguments);
}

JETSUM_KERNEL(lanes) moments_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaf<Reductions<T>::Moments>(arguments);
}

JETSUM_KERNEL(lanes) extreme_leaves(Arguments<FormulaLeafArguments> arguments) {
    reduce_computed_leaf<Reductions<T>::Extreme>(arguments);
}
