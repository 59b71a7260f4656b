// The histogram's kernels, over whatever the module's visit_values() hands out.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/histogram/counters.cuh"
#include "kernels/histogram/slots.cuh"

using namespace jetsum;

namespace {

using T = JETSUM_ELEMENT;
using Key = BinKey<T>;

constexpr bool counts_bytes = sizeof(T) == 1;

template <typename Finder, typename Counters>
struct Counter {
    Finder finder;
    Runs<Counters> &runs;

    template <u32 count>
    JETSUM_DEVICE void add(const T (&elements)[count]) {
        u32 indices[count];
        finder.find(elements, indices);
        runs.add(indices);
    }
};

template <typename Finder, typename Counters>
JETSUM_DEVICE void count_with(const CountArguments<Key> &arguments, Finder finder, Runs<Counters> &runs) {
    Counter<Finder, Counters> counter = {finder, runs};
    visit_values<T>(arguments.x, arguments.segments, counter);
}

template <typename Counters>
JETSUM_DEVICE void count_values(const CountArguments<Key> &arguments, const BinRule<Key> &rule, Counters &counters,
                                bool merges_runs) {
    Runs<Counters> runs(counters, merges_runs);
    sync_block();
    if (counts_bytes) {
        count_with(arguments, ByValue{}, runs);
    } else if (sizeof(T) == sizeof(u16) && rule.line.exists != 0) {
        count_with(arguments, ByLine<Key>{rule}, runs);
    } else {
        count_with(arguments, ByRule<Key>{rule}, runs);
    }
    runs.finish();
    sync_block();
}

JETSUM_DEVICE void count_in_table(const CountArguments<Key> &arguments, u32 copy_bits, bool merges_runs) {
    BinRule<Key> rule = arguments.rule;
    const u32 length = counts_bytes ? byte_values : rule.slots();
    SharedTable table(length, copy_bits);
    if (arguments.shared_thresholds != 0) {
        Key *thresholds = static_cast<Key *>(table.end());
        JETSUM_NO_UNROLL
        for (u32 bin = thread_index(); bin < arguments.shared_thresholds; bin += block_size()) {
            thresholds[bin] = rule.thresholds[bin];
        }
        rule.thresholds = thresholds;
    }
    count_values(arguments, rule, table, merges_runs);
    JETSUM_NO_UNROLL
    for (u32 index = thread_index(); index < length; index += block_size()) {
        add_to_total(arguments.totals, counts_bytes ? rule.slot(Key(index)) : index, table.total(index));
    }
}

struct SpanFinder {
    SpanWord<T> sign_bit;
    Span<SpanWord<T>> span;

    template <u32 count>
    JETSUM_DEVICE void add(const T (&elements)[count]) {
        JETSUM_UNROLL
        for (u32 index = 0; index < count; ++index) {
            span = merge(span, SpanOf<T>::element(elements[index], sign_bit));
        }
    }
};

} // namespace

// Few bins, or bytes. Lanes never meet; warps do, which matters only to the TK1's locks.
JETSUM_KERNEL(histogram_threads, histogram_blocks) count_by_lane(Arguments<CountArguments<Key>> arguments) {
    count_in_table(arguments, lane_bits, !has_native_shared_atomics());
}

// Thousands of bins, so that lanes share a copy of the table.
JETSUM_KERNEL(histogram_threads, histogram_blocks) count_by_block(Arguments<CountArguments<Key>> arguments) {
    if (!counts_bytes) {
        count_in_table(arguments, arguments.copy_bits, true);
    }
}

// Any number of bins.
JETSUM_KERNEL(histogram_threads, histogram_blocks) count_by_grid(Arguments<CountArguments<Key>> arguments) {
    if (!counts_bytes) {
        CachedTotals totals(arguments.totals);
        count_values(arguments, arguments.rule, totals, true);
        totals.write_back();
    }
}

JETSUM_KERNEL(histogram_threads, histogram_blocks) find_span(Arguments<RangeArguments> arguments) {
    SpanFinder finder = {SpanWord<T>(arguments.sign_bit), empty_span<SpanWord<T>>()};
    visit_values<T>(arguments.x, arguments.segments, finder);
    const auto found = join_block<histogram_threads>(finder.span);
    if (thread_index() == 0) {
        Span<u64> &own = arguments.spans[block_index()];
        own = merge(own, Span<u64>{found.low, found.high});
    }
}
