// The steps over groups, as launches.
#include "libcore/call/launches.hpp"
#include "libcore/families/groups/rules.hpp"
#include "libcore/families/groups/task.hpp"

namespace jetsum::groups {
namespace {

// At worst, against the watchdog.
constexpr double cost_of_element = 150;
constexpr double cost_of_join = 150 * gpu_cost<f64>;

constexpr u32 small_block = 64; // for few threads that each have much to do, to spread them over the SMs

// A run of a chunk may be the array itself or a copy with other strides.
Array array_of_run(const Array &whole, const View &run, i64 rows) {
    Array part = rows_of(whole.packed_at(nullptr), 0, rows);
    if (part.count == 0) {
        return part;
    }
    part.data = locate(run, 0).address;
    i64 elements = 1;
    for (int axis = part.rank - 1; axis >= 0; elements *= part.shape[axis--]) {
        part.strides[axis] = part.shape[axis] > 1 ? locate(run, elements).address - part.data : part.strides[axis];
    }
    return part;
}

u32 threads_for_length(u32 length) {
    u32 threads = 32;
    while (threads < select_threads && 32 * threads < length) {
        threads *= 2;
    }
    return threads;
}

u32 shared_bytes_of_pass(const SelectArguments &arguments, u32 pass) {
    const u32 counters = nan_counters + ((pass == 0 ? 1 : arguments.target_count) << arguments.digits.bits(pass));
    return counters * sizeof(u32) + round_up(arguments.digits.finder_entries(pass), 4U);
}

class GpuSide final : public Side {
public:
    GpuSide(GpuCall &call, u64 staging_bytes)
        : Side({true, 2 * u32(call.properties().multiprocessors), staging_bytes}), call_(call) {}

    u8 *packed(const Array &operand) override {
        const bool may_go_by_mail = operand.access == JETSUM_ACCESS_WRITE && operand.view().packed != 0;
        return may_go_by_mail ? call_.destination(operand).origin : call_.packed<u8>(operand, Reuse::once);
    }

    Array whole(const Array &operand) override {
        return operand.view().aligned != 0 ? call_.whole(operand) : operand.packed_at(call_.packed<u8>(operand));
    }

    void zero(u8 *bytes, u64 count) override { call_.zero(bytes, size_t(count)); }

    void copy(const Array &from, u8 *to) override {
        call_.copy_on_device(from.view(), packed_view(to, from.element_size(), from.count), from.count);
    }

    void record_leaves(const LeafArguments &given, RecordKind kind, u32 length) override {
        LeafArguments arguments = given;
        const bool are_few = arguments.items.count <= means.workers * group_threads;
        arguments.shares_leaves = are_few && kind != RecordKind::wide && length > 4U << batch_bits(kind) ? 1 : 0;
        const u32 team = arguments.shares_leaves != 0 ? batches_per_leaf : 1;
        const jetsum_dtype module = kind == RecordKind::exact    ? JETSUM_U16
                                    : kind == RecordKind::single ? JETSUM_F32
                                                                 : JETSUM_F64;
        const Facts facts = {arguments.data.layout.traits, arguments.data.x.type.traits, arguments.parts,
                             arguments.manner()};
        const bool is_plain = !arguments.data.layout.has(has_order | has_mask);
        const double per_element = kind == RecordKind::wide ? 30 * gpu_cost<f64> : is_plain ? 40 : cost_of_element;
        launch(call_.kernel("group_leaves", module, "record_leaves", facts), arguments, per_element * (length + 32),
               [team](u32 count) { return shape_for(count * team, group_threads); });
    }

    void hold_tails(const HoldArguments &arguments) override {
        by_threads(level_kernel("level_hold", {arguments.data.layout.traits, arguments.data.x.type.traits}), arguments,
                   32 * cost_of_element);
    }

    void join_children(const LevelArguments &arguments, u32 children) override {
        by_threads(level_kernel("level_join", facts_of(arguments)), arguments, cost_of_join * (children + 1));
    }

    void start_children(const LevelArguments &arguments) override {
        by_threads(level_kernel("level_starts", facts_of(arguments)), arguments, cost_of_join * 16);
    }

    void summarize_cells(const CellArguments &arguments) override {
        by_threads(
            level_kernel("slide_cells", {arguments.data.layout.traits, arguments.data.x.type.traits, arguments.parts}),
            arguments, cost_of_join);
    }

    void slide_elements(ElementSlideArguments arguments, u8 *room) override {
        const GroupedData &data = arguments.cells.data;
        const Facts facts = {data.layout.traits, data.x.type.traits, arguments.slide.parts};
        arguments.slide.of_windows = room;
        by_threads(level_kernel("slide_element_tails", facts), arguments, cost_of_join * arguments.slide.block,
                   small_block);
        by_threads(level_kernel("slide_element_windows", facts), arguments, 4 * cost_of_join * arguments.slide.block,
                   small_block);
    }

    void slide(const SlideArguments &arguments) override {
        by_threads(level_kernel("slide_tails", {arguments.parts}), arguments, cost_of_join * arguments.block);
        by_threads(level_kernel("slide_windows", {arguments.parts}), arguments, 3 * cost_of_join * arguments.block);
    }

    void move_places(const PlaceArguments &arguments) override {
        by_threads(level_kernel("slide_places", {}), arguments, 4 * cost_of_element);
    }

    void record_cells(const MovingArguments &arguments) override {
        launch_on_cells("moving_cells", arguments, cost_of_element * longest_cell);
    }

    void join_cells(const MovingArguments &arguments) override {
        launch_on_cells("moving_tree", arguments, 2 * cost_of_element);
    }

    void answer_windows(const MovingArguments &arguments) override {
        launch_on_cells("moving_answers", arguments, (cost_of_element + 20 * gpu_cost<f64>)*longest_cell);
    }

    void run_sums(const RunningArguments &arguments, RecordKind kind) override {
        const GroupedData &data = arguments.data;
        const Facts facts = {data.layout.traits, data.x.type.traits, data.y.type.traits,
                             2 * arguments.stores_packets + arguments.skips_nan};
        const bool is_single = kind == RecordKind::single;
        by_threads(call_.kernel("group_running", is_single ? JETSUM_F32 : JETSUM_F64, "run_sums", facts), arguments,
                   256 * (is_single ? 40 : 10 * gpu_cost<f64>));
    }

    void select_in_groups(const SelectArguments &given, u32 length, u8 * /*room*/) override {
        const auto kernel = [&](const char *name, u32 warps = 0, u32 holds_part = 0) {
            return call_.kernel("group_select_short", key_type(given), name,
                                {given.data.layout.traits, given.data.x.type.traits, warps, holds_part});
        };
        if (length <= longest_sorted_group) {
            by_threads(kernel("select_by_thread"), given, cost_of_join + 2 * cost_of_element * length);
            return;
        }
        const auto key_bytes = u32(jetsum_dtype_size(key_type(given)));
        const u32 threads = smaller(threads_for_length(length * key_bytes / sizeof(u32)), short_select_threads);
        SelectArguments arguments = given;
        arguments.held_keys = smaller(round_up(divide_rounding_up(length, threads), 4U), most_held_bytes / key_bytes);
        arguments.holds_part = length > threads * arguments.held_keys ? 1 : 0;
        const u32 bytes_per_thread = 2 * bins_per_thread * u32(sizeof(u32)) + arguments.held_keys * key_bytes;
        // Equal keys all go to one shared counter, in every round. On the TK1 each then waits its turn at a lock.
        const double per_byte = call_.properties().compute_capability < 50 ? 160 : 10;
        by_blocks(kernel("select_by_block", threads / 32, arguments.holds_part), arguments,
                  {1, threads, threads * bytes_per_thread},
                  per_byte * (length + 1024) * key_bytes * given.target_count);
    }

    void count_digits(const SelectArguments &arguments, u32 length, u32 * /*room*/) override {
        const Facts facts = {arguments.data.layout.traits, arguments.data.x.type.traits, smaller(arguments.pass, 2U)};
        by_blocks(select_kernel(arguments, "select_count", facts), arguments,
                  {1, threads_for_length(length), shared_bytes_of_pass(arguments, arguments.pass)},
                  cost_of_element * (length + 1024));
    }

    void pick_digits(const SelectArguments &arguments) override {
        by_blocks(select_kernel(arguments, "select_pick", {}), arguments, {1, 32 * arguments.target_count},
                  cost_of_element * (arguments.digits.counters(arguments.target_count) + 1024));
    }

    void count_bins(const Counting &counting) override {
        rules_.with_arguments(call_, counting, [&](const auto &arguments) {
            using Key = std::decay_t<decltype(arguments.rules[0].first)>;
            const Facts facts = {arguments.data.layout.traits, arguments.data.x.type.traits, arguments.arrays,
                                 u32(arguments.by)};
            const Kernel kernel = call_.kernel("group_counts", dtype_of<Key>(), "count_groups", facts);
            const u32 length = smaller(counting.groups.length, 1U << counting.pieces.shift);
            const double cost = (cost_of_element + 8 * gpu_cost<Key> * arguments.arrays) * (length + 32);
            if (counting.by == CountBy::thread) {
                this->by_threads(kernel, arguments, cost);
                return;
            }
            const u32 table = counting.by == CountBy::block_in_table ? arguments.slots() : 0;
            const u32 threads =
                threads_for_length(larger(smaller(counting.groups.typical_length(), length), 2 * table));
            this->by_blocks(kernel, arguments, {1, threads, table * u32(sizeof(u32))}, cost + 8 * table);
        });
    }

    void sort_labels(const SortArguments &given) override {
        SortArguments arguments = given;
        const auto run = [&](const char *name, Facts facts, u32 items, double cost) {
            arguments.items = {0, items};
            by_blocks(call_.kernel("group_labels", JETSUM_U32, name, facts), arguments, {1, sort_threads}, cost);
        };
        const Facts facts = {given.type.traits, given.bits, given.element_size, given.sorted_keys == nullptr ? 1U : 0U};
        if (given.count > 0) {
            run("labels_count", facts, given.tiles(), cost_of_element * labels_per_tile);
            run("labels_scan", {}, 1U << given.bits, 20.0 * (given.tiles() + 1024));
            run("labels_move", facts, given.tiles(), cost_of_element * labels_per_tile);
        }
    }

    void find_label_starts(const SortArguments &given) override {
        SortArguments arguments = given;
        arguments.items = {0, given.label_count + 1};
        by_threads(call_.kernel("group_labels", JETSUM_U32, "labels_starts"), arguments, 4 * cost_of_element);
    }

private:
    u8 *allocate(u64 bytes) override { return call_.scratch<u8>(bytes); }

    void fetch_rows(const GroupArrays &arrays, i64 first, i64 rows, SlabUse use) override {
        const auto use_runs = [&](const Chunk &chunk) {
            GroupArrays slab = {};
            const View *run = chunk.arrays.begin();
            for (const auto member : group_array_members) {
                slab.*member = array_of_run(arrays.*member, *run++, rows);
            }
            use(slab);
        };
        if (rows == 0) {
            use_runs({0, 0, {{}, {}, {}, {}, {}}});
            return;
        }
        call_.for_each_chunk({&arrays.x, &arrays.y, &arrays.z, &arrays.labels, &arrays.where},
                             {arrays.rows(), 0, rows, 0, first, first + rows}, use_runs);
    }

    static Facts facts_of(const LevelArguments &arguments) {
        return {arguments.layout.traits, arguments.type.traits, arguments.parts, u32(arguments.kind)};
    }

    Kernel level_kernel(const char *name, Facts facts) { return call_.kernel("group_levels", JETSUM_F64, name, facts); }

    static jetsum_dtype key_type(const SelectArguments &arguments) {
        return arguments.data.x.type.size() == sizeof(u64) ? JETSUM_U64 : JETSUM_U32;
    }

    Kernel select_kernel(const SelectArguments &arguments, const char *name, Facts facts) {
        return call_.kernel("group_select", key_type(arguments), name, facts);
    }

    void launch_on_cells(const char *name, const MovingArguments &arguments, double cost) {
        const Facts facts = {arguments.x.type.traits, arguments.parts, arguments.sizes(), u32(arguments.answer)};
        const jetsum_dtype module = arguments.x.type.has(is_real) ? JETSUM_F32 : JETSUM_U16;
        by_threads(call_.kernel("group_moving", module, name, facts), arguments, cost, moving_threads);
    }

    template <typename Arguments, typename Shape>
    void launch(Kernel kernel, Arguments arguments, double cost, const Shape &shape_of) {
        const Items all = arguments.items;
        for_each_launch(call_, all.count, cost, [&](u64 first, u32 count) {
            arguments.items = {all.first + u32(first), count};
            call_.launch(kernel, shape_of(count), arguments);
        });
    }

    template <typename Arguments>
    void by_threads(Kernel kernel, const Arguments &arguments, double cost, u32 threads = group_threads) {
        launch(kernel, arguments, cost, [threads](u32 count) { return shape_for(count, threads); });
    }

    template <typename Arguments>
    void by_blocks(Kernel kernel, const Arguments &arguments, LaunchShape block, double cost) {
        launch(kernel, arguments, cost, [&](u32 count) {
            return LaunchShape{count, block.threads, block.shared_bytes};
        });
    }

    GpuCall &call_;
    Rules rules_;
};

} // namespace

void GroupTask::run(GpuCall &call) const {
    GpuSide side(call, staging_bytes_);
    if (!work().is_barrier) {
        side.problems = call.scratch<GroupProblems>(1);
        run_on(side);
        succeeded();
        return;
    }
    const Mailbox<GroupProblems> problems = call.mailbox<GroupProblems>(1);
    *problems.host = {};
    side.problems = problems.device;
    run_on(side);
    call.on_completion([this, found = problems.host] { report(GroupProblems(*found)); });
}

} // namespace jetsum::groups
