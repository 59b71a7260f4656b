// The reductions as the host sees them: by the type of their Partial alone, so that what drives them is
// compiled four times rather than fifty.
#pragma once

#include "kernels/reduce/leaf.hpp"

namespace jetsum {

template <typename Partial>
struct LeafFunctions {
    usize record_bytes;
    // Reduces `count` elements, from 1 to a whole leaf.
    Partial (*reduce)(const View &x, const View &y, u32 count, ReduceSettings settings);
    // Widens a record that the GPU made; it need not be aligned.
    Partial (*widen)(const void *record);
};

template <typename Reduction>
using LeafFunctionsOf = LeafFunctions<typename Reduction::Partial>;

// All is a Reductions<T>.
template <typename All>
struct LeafTable {
    LeafFunctionsOf<typename All::Sum> sum;
    LeafFunctionsOf<typename All::Squares> squares;
    LeafFunctionsOf<typename All::Dot> dot;
    LeafFunctionsOf<typename All::Moments> moments;
    LeafFunctionsOf<typename All::Extreme> extreme;

    static const LeafTable &get();
};

} // namespace jetsum
