// Element types: f32 f64
//
// The two passes of integrate_samples.cu that read y, where y is a formula. A block computes the window of one leaf, or
// some short rows, into shared memory, and the same code then takes them for an array.
#include "kernels/formula/values.cuh"
#include "kernels/integrate/running.cuh"
#include "kernels/integrate/warp_lanes.cuh"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;

// Calls use(table, item, row, leaf) on each thread that has a part in this block's items.
template <typename Use>
JETSUM_DEVICE void with_computed_samples(const SampleArguments<T> &arguments, const Use &use) {
    JETSUM_SHARED Tile<T, longest_sample_window + 4 * quad_length> tile;
    SampleTable<T> table = arguments.table;
    const SampleShape &shape = table.shape;
    const u32 together = shape.is_short() ? short_rows_per_block(shape.count) : 1;
    const u32 items = smaller(together, arguments.count - block_index() * together);
    const u64 item = arguments.first + block_index() * together;
    const i64 row = i64(item / u64(shape.leaves()));
    const i64 leaf = i64(item) - row * shape.leaves();
    const SampleWindow window = shape.is_short() ? SampleWindow{0, items * shape.count, false} : shape.window_of(leaf);

    // Counted through all the rows, and widened to whole quads.
    const i64 start = row * shape.count;
    const i64 first = (start + window.first) & -i64(quad_length);
    const i64 first_of_ends = (start + shape.body_end()) & -i64(quad_length);
    const u32 quads = divide_rounding_up(u32(start + window.end - first), u32(quad_length));
    const u32 end_quads =
        window.needs_ends ? divide_rounding_up(u32(start + shape.count - first_of_ends), u32(quad_length)) : 0;
    tile.template fill<integrate_threads, 0>(quads + end_quads, u64(table.y.rows() * shape.count), [&](u32 quad) {
        return u64(quad < quads ? first + quad * quad_length : first_of_ends + (quad - quads) * quad_length);
    });
    sync_block();

    table.y = matrix_view(tile.values - first, sizeof(T), table.y.rows(), shape.count, shape.count * i64(sizeof(T)),
                          sizeof(T));
    table.shape.ends_offset = window.needs_ends ? first + quads * quad_length - first_of_ends : 0;
    const u32 own = shape.is_short() ? thread_index() : warp_index();
    if (own < items) {
        use(table, item + own, row + own, leaf);
    }
}

} // namespace

JETSUM_KERNEL(integrate_threads) integrate_leaves(Arguments<SampleArguments<T>> given) {
    const SampleArguments<T> arguments = with_facts(given);
    with_computed_samples(arguments, [&](const SampleTable<T> &table, u64 item, i64 row, i64 leaf) {
        const SumRecord<T> record = leaf_record<WarpLanes>(table, row, leaf);
        if (table.shape.is_short() || lane_index() == 0) {
            arguments.records[item] = record;
        }
    });
}

JETSUM_KERNEL(integrate_threads) integrate_running(Arguments<SampleArguments<T>> given) {
    const SampleArguments<T> arguments = with_facts(given);
    with_computed_samples(arguments, [&](const SampleTable<T> &table, u64 /*item*/, i64 row, i64 leaf) {
        write_leaf(arguments, table, row, leaf);
    });
}
