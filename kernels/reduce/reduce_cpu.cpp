#include "kernels/reduce/cpu_leaf.hpp"

#include "kernels/copy/copy.hpp"
#include "kernels/reduce/reduce_cpu.hpp"
#include "kernels/reduce/reductions.hpp"

namespace jetsum {
namespace {

template <typename Reduction>
typename Reduction::Partial reduce_leaf(const View &x, const View &y, u32 count, ReduceSettings settings) {
    using T = typename Reduction::Element;
    constexpr u32 inputs = Reduction::inputs;
    T spare[inputs][LeafShape<T>::length];
    const T *x_values = packed_or_gathered(x, count, spare[0]);
    const T *y_values = inputs == 2 ? packed_or_gathered(y, count, spare[inputs - 1]) : x_values;
    const CpuLeaf<T, inputs> leaf(x_values, y_values, count, settings.skip_nan != 0);
    return Reduction::widen(Reduction::reduce(leaf, settings));
}

template <typename Reduction>
typename Reduction::Partial widen_record(const void *record) {
    return Reduction::widen(load<typename Reduction::Record>(record));
}

template <typename Reduction>
constexpr LeafFunctionsOf<Reduction> functions_of() {
    return {sizeof(typename Reduction::Record), reduce_leaf<Reduction>, widen_record<Reduction>};
}

} // namespace

template <typename All>
const LeafTable<All> &LeafTable<All>::get() {
    static constexpr LeafTable table = {functions_of<typename All::Sum>(), functions_of<typename All::Squares>(),
                                        functions_of<typename All::Dot>(), functions_of<typename All::Moments>(),
                                        functions_of<typename All::Extreme>()};
    return table;
}

template struct LeafTable<Reductions<u8>>;
template struct LeafTable<Reductions<i8>>;
template struct LeafTable<Reductions<u16>>;
template struct LeafTable<Reductions<i16>>;
template struct LeafTable<Reductions<u32>>;
template struct LeafTable<Reductions<i32>>;
template struct LeafTable<Reductions<u64>>;
template struct LeafTable<Reductions<i64>>;
template struct LeafTable<Reductions<f32>>;
template struct LeafTable<Reductions<f64>>;

} // namespace jetsum
