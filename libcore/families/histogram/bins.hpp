// From a histogram's options to its edges and its bin rule.
#pragma once

#include "jetsum/histogram.h"
#include "kernels/histogram/bin_rule.hpp"
#include "libcore/call/gpu_call.hpp"

namespace jetsum {

// Options that have been checked.
struct Bins {
    BinEdges edges;   // only `bins` is set if the range is still needed
    bool needs_range; // it is to be that of the data
};

Bins checked_bins(const jetsum_histogram_options *options, jetsum_dtype dtype);

// Throws unless the output has an element for each bin.
void require_count_of_bins(const Array &output, u32 bins);

// +infinity and -infinity if there is no finite value.
struct FiniteRange {
    f64 low;
    f64 high;
};

FiniteRange finite_range(CpuCall &call, const Array &x);
FiniteRange finite_range(GpuCall &call, const Array &x); // waits

constexpr u64 range_scratch_bytes = 64 << 10; // on any GPU

BinEdges edges_over(u32 bins, FiniteRange range);

template <typename Call>
BinEdges settled_edges(Call &call, const Bins &bins, const Array &x) {
    return bins.needs_range ? edges_over(bins.edges.bins, finite_range(call, x)) : bins.edges;
}

inline IntegerType integer_type(jetsum_dtype dtype) {
    const bool is_signed = dtype == JETSUM_I8 || dtype == JETSUM_I16 || dtype == JETSUM_I32 || dtype == JETSUM_I64;
    return {u32(8 * jetsum_dtype_size(dtype)), is_signed};
}

// A rule for the call's own side, whose thresholds last until the call ends.
template <typename Key>
BinRule<Key> bin_rule(HostCall &call, const BinEdges &edges, jetsum_dtype dtype) {
    return make_bin_rule(edges, integer_type(dtype), call.host_scratch<Key>(edges.bins));
}

template <typename Key>
BinRule<Key> bin_rule(GpuCall &call, const BinEdges &edges, jetsum_dtype dtype) {
    BinRule<Key> rule = bin_rule<Key>(static_cast<HostCall &>(call), edges, dtype);
    rule.thresholds = rule.needs_thresholds() ? call.upload(rule.thresholds, edges.bins) : nullptr;
    return rule;
}

inline jetsum_histogram_summary summary_of(const BinEdges &edges, const u64 *tallies) {
    return {i64(tallies[below_tally]), i64(tallies[above_tally]), i64(tallies[nan_tally]), edges.low, edges.high};
}

} // namespace jetsum
