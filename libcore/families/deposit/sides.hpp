// The steps of a scatter that do not depend on what is scattered, on each back end. The two classes have the same
// first few members, so that one template drives either.
#pragma once

#include "kernels/deposit/cpu.hpp"
#include "libcore/families/deposit/even_chunks.hpp"
#include "libcore/families/deposit/schedule.hpp"

namespace jetsum::deposition {

// Where the sums go in the end. Without an array, they go to the running totals.
struct Destination {
    Array array;
    Factor factor;
    bool adds; // to what is there
};

constexpr const char *over_bound_message = "a weight of a deposit is NaN, or larger than its bound in weight_bounds";

inline void require_none_over_bound(const ScatterTally &tally) {
    if (tally.skipped[ScatterTally::over_bound] != 0) {
        refuse("%s", over_bound_message);
    }
}

class CpuSide {
public:
    CpuSide(CpuCall &cpu_call, const Sums &all_sums) : call(cpu_call), sums(all_sums) {}

    void survey(const Array &weights, WeightSurvey &found);
    u64 *scratch(u64 words);
    void clear(u64 *words, u64 count);
    void clear(const Planes &planes);
    void start_tally() { tally_ = {}; }
    ScatterTally tally() const { return tally_; }
    const ScatterTally *mail_tally() const { return &tally_; }
    void require_within_bounds(bool /*will_be_waited_for*/) const { require_none_over_bound(tally_); }
    void fold(const Planes &planes, void *totals, const Destination &destination);

    // Has the threads call add(slab, first, count) until every item has been offered to every cell. They take a copy of
    // the planes each if there is room for that. Otherwise a team shares each copy, and its threads take a slab each.
    using Add = FunctionRef<ScatterTally(const Slab &slab, i64 first, u32 count)>;
    void share_out(const Planes &planes, i64 items, u32 shares_per_item, Add add);

    CpuCall &call;
    const Sums &sums;
    const PassSchedule *schedule = nullptr;
    u64 spare_bytes = 0;      // of the scratch limit
    bool clears_late = false; // set by items that are few, and can clear planes as they go: see Slab::reached

private:
    // Of the planes, for all teams but the first.
    struct Copies {
        u64 *words;
        u64 spacing;
        u32 count;

        Planes for_team(u32 team, Planes planes) const;
    };

    Copies take_copies(u64 words, u64 additions);
    void add_by_stretch(const Planes &planes, const Copies &copies, i64 items, Add add);
    void add_by_slab(const Planes &planes, const Copies &copies, i64 items, Add add);

    ScatterTally tally_ = {};
    ScatterTally *thread_tallies_ = nullptr;
    u8 *reached_ = nullptr;       // during a pass that clears late
    u64 *copied_words_ = nullptr; // taken once, by the first pass that uses any
    u64 copied_word_count_ = 0;
};

class GpuSide {
public:
    GpuSide(GpuCall &gpu_call, const Sums &all_sums)
        : call(gpu_call), sums(all_sums), chunks(gpu_call, all_sums.scratch_bytes) {}

    void survey(const Array &weights, WeightSurvey &found); // waits
    u64 *scratch(u64 words) { return call.scratch<u64>(words); }
    void clear(u64 *words, u64 count) { call.zero(words, size_t(count) * sizeof(u64)); }
    void clear(const Planes &planes) { clear(planes.words, word_count_of(sums, planes.count)); }
    void start_tally();
    ScatterTally tally();                                          // waits
    const ScatterTally *mail_tally() { return call.mail(tally_); } // for a completion
    void require_within_bounds(bool will_be_waited_for);           // does not wait, but guards the fold
    void fold(const Planes &planes, void *totals, const Destination &destination);

    Kernel kernel(const char *name) { return call.kernel(sums.module, sums.dtype, name); }

    void for_each_chunk(const Operands &arrays, const ChunkPlan &plan, EvenChunks::Launch launch) {
        chunks.for_each(arrays, EvenChunks::As::rows, plan, launch);
    }

    // Gives each block a stretch of the items, no longer than `longest`, and launches them.
    template <typename Arguments>
    void launch_over(Kernel kernel, u32 threads, const Planes &planes, u32 count, Arguments arguments,
                     u32 longest = longest_cached_stretch) {
        arguments.scatter = {planes, tally_, count, smaller(stretch_for(kernel, threads, count), longest)};
        call.launch(kernel, {divide_rounding_up(count, arguments.scatter.stretch), threads}, arguments);
    }

    // The stretch with which `count` items fill the GPU once.
    u32 stretch_for(Kernel kernel, u32 threads, u32 count) const;

    GpuCall &call;
    const Sums &sums;
    EvenChunks chunks;
    const PassSchedule *schedule = nullptr;
    u64 spare_bytes = 0; // of the scratch limit

private:
    ScatterTally *tally_ = nullptr;
    u32 *late_failure_ = nullptr;
    bool guards_fold_ = false;
};

template <typename Side>
void follow(Side &side, const PassSchedule &schedule) {
    side.schedule = &schedule;
    side.spare_bytes = schedule.spare_scratch_bytes();
}

inline CpuSide side_of(CpuCall &call, const Sums &sums) {
    return {call, sums};
}

inline GpuSide side_of(GpuCall &call, const Sums &sums) {
    return {call, sums};
}

} // namespace jetsum::deposition
