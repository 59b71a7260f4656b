#include "libcore/families/deposit/sides.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <sys/mman.h>

namespace jetsum::deposition {
namespace {

// Calls use(first, count, thread) for each task's worth.
void for_each_piece(ThreadPool &threads, i64 total, FunctionRef<void(i64 first, u32 count, int thread)> use) {
    threads.for_each(u64(divide_rounding_up<i64>(total, cpu_items_per_task)), [&](u64 task, int thread) {
        const i64 first = i64(task) * cpu_items_per_task;
        use(first, u32(smaller<i64>(cpu_items_per_task, total - first)), thread);
    });
}

} // namespace

void CpuSide::survey(const Array &weights, WeightSurvey &found) {
    const u32 components = sums.components;
    const size_t censuses = size_t(call.threads().size()) * components;
    Census *of_threads = call.host_scratch<Census>(censuses);
    std::fill_n(of_threads, censuses, Census{});
    const View elements = weights.view();
    const auto survey_piece = sums.dtype == JETSUM_F32 ? survey_on_cpu<f32> : survey_on_cpu<f64>;
    for_each_piece(call.threads(), weights.count / components, [&](i64 first, u32 count, int thread) {
        survey_piece(advanced(elements, first * components), count, components, of_threads + u32(thread) * components);
    });
    std::copy_n(of_threads, components, found.of);
    for (size_t index = components; index < censuses; ++index) {
        found.of[index % components] = merge(found.of[index % components], of_threads[index]);
    }
}

// Sums are reached at random, so in small pages most additions would miss the TLB.
u64 *CpuSide::scratch(u64 words) {
    constexpr size_t huge_page = 2 << 20;
    u64 *memory = call.host_scratch<u64>(words);
    void *first = memory;
    size_t bytes = size_t(words) * sizeof(u64);
    if (std::align(huge_page, huge_page, first, bytes) != nullptr) {
        madvise(first, bytes / huge_page * huge_page, MADV_HUGEPAGE);
    }
    return memory;
}

void CpuSide::clear(u64 *words, u64 count) {
    for_each_piece(call.threads(), i64(count),
                   [&](i64 first, u32 length, int /*thread*/) { std::fill_n(words + first, length, 0); });
}

void CpuSide::clear(const Planes &planes) {
    reached_ = nullptr;
    if (clears_late && planes.count > 1 && planes.count <= UINT8_MAX && planes.first_band == non_finite_bands) {
        const u32 blocks = divide_rounding_up(planes.cells, cpu_fold_block);
        reached_ = call.host_scratch<u8>(blocks);
        std::fill_n(reached_, blocks, 0);
    }
    clear(planes.words, word_count_of(sums, reached_ != nullptr ? 1 : planes.count));
}

void CpuSide::fold(const Planes &planes, void *totals, const Destination &destination) {
    const Array &array = destination.array;
    const View result = array ? packed_view(call.packed<u8>(array), array.element_size(), array.count) : View{};
    const auto fold_piece = sums.dtype == JETSUM_F32 ? fold_on_cpu<f32> : fold_on_cpu<f64>;
    for_each_piece(call.threads(), planes.cells, [&](i64 first, u32 count, int /*thread*/) {
        fold_piece({planes, totals, advanced(result, first), destination.factor, destination.adds ? 1U : 0U, u32(first),
                    count, schedule->top_exponents(), nullptr, nullptr},
                   reached_);
    });
}

void CpuSide::share_out(const Planes &planes, i64 items, u32 shares_per_item, Add add) {
    const int threads = call.threads().size();
    if (thread_tallies_ == nullptr) {
        thread_tallies_ = call.host_scratch<ScatterTally>(u64(threads));
    }
    std::fill_n(thread_tallies_, threads, ScatterTally{});

    const bool shares_planes = sums.as_floats || items <= cpu_items_per_task;
    const u64 words = word_count_of(sums, planes.count);
    const Copies copies = take_copies(words, shares_planes || reached_ != nullptr ? 0 : u64(items) * shares_per_item);
    if (shares_planes || copies.count == u32(threads - 1)) {
        add_by_stretch(planes, copies, items, add);
    } else {
        add_by_slab(planes, copies, items, add);
    }
    for_each_piece(call.threads(), copies.count > 0 ? i64(words) : 0, [&](i64 first, u32 count, int /*thread*/) {
        for (u32 copy = 0; copy < copies.count; ++copy) {
            const u64 *from = copies.words + copy * copies.spacing + first;
            std::transform(from, from + count, planes.words + first, planes.words + first, std::plus<>());
        }
    });
    for (int thread = 0; thread < threads; ++thread) {
        tally_ = merge(tally_, thread_tallies_[thread]);
    }
}

// Each word of a copy must be cleared and added up, so there are no more of them than additions to share out.
CpuSide::Copies CpuSide::take_copies(u64 words, u64 additions) {
    const u64 spacing = round_up(std::max<u64>(words, 1), words_between_copies);
    const u64 room = copied_words_ != nullptr ? copied_word_count_ : spare_bytes / sizeof(u64);
    const u32 count = u32(std::min(std::min(room, additions) / spacing, u64(call.threads().size() - 1)));
    if (count > 0 && copied_words_ == nullptr) {
        copied_word_count_ = count * spacing;
        copied_words_ = scratch(copied_word_count_);
    }
    clear(copied_words_, count * spacing);
    return {copied_words_, spacing, count};
}

Planes CpuSide::Copies::for_team(u32 team, Planes planes) const {
    if (team > 0 && count > 0) {
        planes.words = words + (team - 1) * spacing;
    }
    return planes;
}

void CpuSide::add_by_stretch(const Planes &planes, const Copies &copies, i64 items, Add add) {
    for_each_piece(call.threads(), items, [&](i64 first, u32 count, int thread) {
        const Slab slab = {copies.for_team(u32(thread), planes), 0, planes.cells, reached_};
        thread_tallies_[thread] = merge(thread_tallies_[thread], add(slab, first, count));
    });
}

void CpuSide::add_by_slab(const Planes &planes, const Copies &copies, i64 items, Add add) {
    const u32 teams = copies.count + 1;
    const u32 cells = std::max(planes.cells, 1U);
    const u32 length = round_up(divide_rounding_up(cells, u32(call.threads().size()) / teams), cpu_fold_block);
    call.threads().for_each(u64(teams) * divide_rounding_up(cells, length), [&](u64 task, int /*thread*/) {
        const u32 team = u32(task) % teams;
        const u32 first_cell = u32(task) / teams * length;
        const Slab slab = {copies.for_team(team, planes), first_cell, smaller(length, planes.cells - first_cell),
                           reached_};
        ScatterTally tally = {};
        for (i64 first = i64(team) * cpu_items_per_task; first < items; first += i64(teams) * cpu_items_per_task) {
            tally = merge(tally, add(slab, first, u32(smaller<i64>(cpu_items_per_task, items - first))));
        }
        // Every slab sees all of its team's items.
        if (first_cell == 0) {
            thread_tallies_[team] = tally;
        }
    });
}

} // namespace jetsum::deposition
