// From a survey of the weights to the passes that will add them.
#pragma once

#include "kernels/deposit/census.hpp"
#include "kernels/deposit/fixed_point.hpp"
#include "libcore/table/kernel_row.hpp"

#include <optional>

namespace jetsum::deposition {

// What is known of a whole scatter before its data is seen.
struct Sums {
    jetsum_dtype dtype; // of the weights
    const KernelRow *kernel;
    const char *module; // of its GPU kernels
    u32 cells;
    u32 spare_bits; // those beyond 32 that the number of additions to one cell may take
    u64 scratch_bytes;
    bool as_floats; // the `atomic` strategy
};

extern const KernelRow deposit_row;
extern const KernelRow segment_sum_row;
extern const KernelRow weighted_histogram_row;
extern const KernelRow survey_row;
extern const KernelRow round_row; // its cost is that of clearing a cell's sum and rounding it

// These throw if the sums could not hold that much.
u32 checked_cell_count(double cells, const char *name);
u32 checked_spare_bits(double additions_to_a_cell);
u64 checked_scratch_bytes(u64 given);

// That of weights which are all 1.
Census census_of_ones(jetsum_dtype dtype);

// That of weights which need the most memory.
Census census_of_all();

class Schedule {
public:
    Schedule(const Sums &sums, const Census &census);

    // Each pass's planes, without their words. There is always a first pass, since it also tallies the items.
    Planes first_pass() const { return pass_from(0); }
    std::optional<Planes> pass_after(const Planes &planes) const;

    u64 word_count() const;       // enough for any pass
    u64 total_word_count() const; // for the running totals; 0 if there is one pass
    u64 spare_scratch_bytes() const;

    // The most that the sums take, together with as much of `wanted_bytes` as the limit leaves room for.
    u64 most_bytes(u64 wanted_bytes) const;

private:
    void note_band(u32 band);
    Planes pass_from(u32 index) const;

    static constexpr u32 most_bands = 2100 + non_finite_bands;

    Sums sums_;
    Bands bands_ = {};
    u32 allowed_planes_;
    u32 most_planes_ = 0;
    u32 band_count_ = 0;
    u16 occupied_bands_[most_bands]; // in rising order
};

// The words that a pass's planes take.
u64 word_count_of(const Sums &sums, u32 planes);

} // namespace jetsum::deposition
