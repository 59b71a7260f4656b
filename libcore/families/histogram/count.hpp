// Counting an array's values into the totals of a rule's slots, and handing the totals out.
#pragma once

#include "libcore/families/histogram/bins.hpp"

namespace jetsum {

// For u32, u64, f32 and f64. The rule and the totals are on the call's own side.
template <typename Key>
void add_counts(CpuCall &call, const Array &x, const BinRule<Key> &rule, u64 *totals);
template <typename Key>
void add_counts(GpuCall &call, const Array &x, const BinRule<Key> &rule, u64 *totals);

Scratch counting_scratch(const Array &x, u32 bins, u64 threads);

// Where a histogram goes.
struct HistogramOutput {
    Array counts;
    jetsum_histogram_summary *summary; // or null

    Scratch scratch() const { return {0, copy_of(counts).gpu}; }
    void write(CpuCall &call, const BinEdges &edges, const u64 *totals) const;
    void write(GpuCall &call, const BinEdges &edges, const u64 *totals) const;
};

} // namespace jetsum
