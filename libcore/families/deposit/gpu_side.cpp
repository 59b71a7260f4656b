#include "libcore/families/deposit/sides.hpp"

#include <algorithm>

namespace jetsum::deposition {
namespace {

constexpr u64 copy_alignment = 16;

bool is_strided(const View &elements) {
    return elements.aligned != 0 && elements.shape[0] * elements.shape[1] * elements.shape[2] == 1;
}

bool needs_copying(const Array &array) {
    return array && array.count > 0 && array.formula == nullptr && !is_strided(array.view());
}

} // namespace

Census GpuSide::survey(const Array &weights) {
    constexpr double instructions_per_weight = 30;
    const Kernel survey_weights = kernel("survey_weights");
    const u32 resident = call.resident_blocks(survey_weights, scatter_threads);
    auto *on_device = call.zeroed_scratch<Census>(1);
    for_each_chunk({&weights}, {weights.count, instructions_per_weight}, [&](i64, u32 count, const View *arrays) {
        const u32 blocks = std::min(divide_rounding_up(count, survey_loads * scatter_threads), resident);
        call.launch(survey_weights, {blocks, scatter_threads}, SurveyArguments{arrays[0], on_device, count});
    });
    Census census = {};
    call.copy_to_host(&census, on_device, sizeof census);
    return census;
}

void GpuSide::start_tally() {
    if (tally_ == nullptr) {
        tally_ = call.scratch<Tally>(1);
    }
    call.zero(tally_, sizeof(Tally));
}

Tally GpuSide::tally() {
    Tally tally = {};
    call.copy_to_host(&tally, tally_, sizeof tally);
    return tally;
}

void GpuSide::fold(const Planes &planes, void *totals, const Outcome &outcome) {
    const double instructions_per_cell = 30 * gpu_cost<f64> * planes.count;
    const Kernel fold_planes = kernel("fold_planes");
    const u32 resident = call.resident_blocks(fold_planes, scatter_threads);
    call.for_each_chunk({&outcome.array}, {planes.cells, instructions_per_cell}, [&](const Chunk &chunk) {
        const u32 blocks = std::min(divide_rounding_up(chunk.count, scatter_threads), resident);
        call.launch(fold_planes, {blocks, scatter_threads},
                    FoldArguments{planes, totals, chunk.arrays[0], outcome.factor, outcome.adds ? 1U : 0U,
                                  u32(chunk.first), chunk.count});
    });
}

u64 GpuSide::copying_bytes(const Sums &sums, const Operands &arrays) {
    const bool any =
        std::any_of(arrays.begin(), arrays.end(), [](const Array *array) { return needs_copying(*array); });
    return any ? std::min(sums.scratch_bytes, default_scatter_scratch) / 4 : 0;
}

void GpuSide::for_each_chunk(const Operands &arrays, ChunkPlan plan, Launch launch) {
    if (plan.items == 0) {
        return;
    }
    u64 copied_bytes_per_item = 0;
    for (const Array *array : arrays) {
        copied_bytes_per_item += needs_copying(*array) ? array->bytes() / u64(plan.items) : 0;
    }
    if (copied_bytes_per_item > 0) {
        const u64 room = std::max(copying_bytes(sums, arrays), copied_bytes_per_item);
        plan.max_items = std::min(plan.max_items, i64(room / copied_bytes_per_item));
        if (room > copies_size_) {
            copies_size_ = room;
            copies_ = call.scratch<u8>(room + arrays.size() * copy_alignment);
        }
    }
    call.for_each_chunk(arrays, plan, [&](const Chunk &chunk) {
        SmallList<View> rows;
        u8 *unused = copies_;
        for (size_t index = 0; index < arrays.size(); ++index) {
            View run = chunk.arrays[index];
            const i64 count = arrays[index]->count / plan.items * chunk.count;
            if (count > 0 && !is_strided(run)) {
                const View copy = packed_view(unused, run.size, count);
                call.copy_on_device(run, copy, count);
                unused += round_up(u64(count) * run.size, copy_alignment);
                run = copy;
            }
            rows.push_back(count > 0 ? row_view(run, count) : View{});
        }
        launch(chunk.first, chunk.count, rows.begin());
    });
}

u32 GpuSide::stretch_for(Kernel kernel, u32 threads, u32 count) const {
    const u32 share = divide_rounding_up(count, call.resident_blocks(kernel, threads));
    return round_up(std::max(share, shortest_stretch), threads);
}

} // namespace jetsum::deposition
