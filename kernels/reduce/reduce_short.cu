// Element types: f32 f64
//
// A whole reduction of one leaf in one launch. Such a call's time is latency, so a block takes the leaf, a thread to
// each of its lanes, with all its loads in flight at once.
#include "kernels/reduce/answers.cuh"
#include "kernels/reduce/block_leaf.cuh"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;

template <typename Reduction>
JETSUM_DEVICE void reduce_short(const ShortArguments &arguments) {
    constexpr u32 inputs = Reduction::inputs;
    const BlockLeaf<T, inputs, leaf_rows * sizeof(f32) / sizeof(T) / inputs> leaf(
        static_cast<const T *>(arguments.x), static_cast<const T *>(arguments.y), arguments.count, arguments.settings);
    write_answers(arguments.answers, Reduction::widen(Reduction::reduce(leaf, arguments.settings)));
}

} // namespace

JETSUM_KERNEL(LeafShape<T>::row_length) sum_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Sum>(arguments);
}

JETSUM_KERNEL(LeafShape<T>::row_length) squares_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Squares>(arguments);
}

JETSUM_KERNEL(LeafShape<T>::row_length) dot_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Dot>(arguments);
}

JETSUM_KERNEL(LeafShape<T>::row_length) moments_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Moments>(arguments);
}

JETSUM_KERNEL(LeafShape<T>::row_length) extreme_short(Arguments<ShortArguments> arguments) {
    reduce_short<Reductions<T>::Extreme>(arguments);
}
