// Element types: f32 f64
//
// A formula's values, into an array. It also feeds, a chunk at a time, the kernels that do not compute them themselves.
#include "kernels/common/floats.hpp"
#include "kernels/formula/values.cuh"

using namespace jetsum;

// Fact: whether the result is on packets.
JETSUM_KERNEL(map_threads) map_values(Arguments<MapArguments> arguments) {
    using T = JETSUM_ELEMENT;
    constexpr u32 step = map_threads * quad_length;
    const u32 count = u32(arguments.count);
    const u32 first = 2 * step * block_index() + quad_length * thread_index();
    if (first >= count) {
        return;
    }
    Quads<T> quads = compute_quads<T>(first, first + step < count ? first + step : first, count);
    JETSUM_UNROLL
    for (u32 number = 0; number < 2 * quad_length; ++number) {
        T &value = quads.values[number / quad_length][number % quad_length];
        value = canonical(value);
    }
    const bool is_on_packets = fact<0>(arguments.on_packets) != 0;
    if (is_on_packets && first + step + quad_length <= count) {
        store_quad(packed_pointer<T>(arguments.result) + first, quads.values[0]);
        store_quad(packed_pointer<T>(arguments.result) + first + step, quads.values[1]);
        return;
    }
    Cursor<T> cursor(arguments.result);
    JETSUM_NO_UNROLL
    for (u32 number = 0; number < 2 * quad_length; ++number) {
        const u32 index = first + number / quad_length * step + number % quad_length;
        if (index < count && is_on_packets) {
            packed_pointer<T>(arguments.result)[index] = value_at(quads, number);
        } else if (index < count) {
            cursor.store(index, value_at(quads, number));
        }
    }
}
