// Element types: f32 f64
//
// The kernels of histogram.cu, over a formula's values.
#include "kernels/formula/values.cuh"
#include "kernels/histogram/histogram.hpp"

namespace jetsum {

// In place of kernels/histogram/values.cuh.
template <typename T, typename Visitor>
JETSUM_DEVICE void visit_values(const View & /*x*/, Segments segments, Visitor &visitor) {
    const u32 count = segments.values;
    const u32 step = grid_thread_count() * quad_length;
    JETSUM_NO_UNROLL
    for (u32 first = grid_thread_index() * quad_length; first < count; first += 2 * step) {
        const Quads<T> quads = compute_quads<T>(first, first + step < count ? first + step : first, count);
        if (first + step + quad_length <= count) {
            visitor.add(quads.values[0]);
            visitor.add(quads.values[1]);
            continue;
        }
        JETSUM_NO_UNROLL
        for (u32 number = 0; number < 2 * quad_length; ++number) {
            const T one[1] = {value_at(quads, number)};
            if (first + number / quad_length * step + number % quad_length < count) {
                visitor.add(one);
            }
        }
    }
}

} // namespace jetsum

#include "kernels/histogram/passes.cuh"
