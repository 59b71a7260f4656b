// The survey, the fold, and sums with one cell for each weight, on the CPU.
#include "kernels/common/simd.hpp"

#include "kernels/copy/copy.hpp"
#include "kernels/deposit/cpu.hpp"

namespace jetsum::deposition {
namespace {

template <typename R>
struct PackedResult {
    R *elements;

    R load(u32 index) const { return elements[index]; }
    void store(u32 index, R value) const { elements[index] = value; }
};

template <typename T, typename R>
void fold_cells(const FoldArguments &arguments) {
    PackedResult<R> result = {arguments.result.origin != nullptr ? packed_pointer<R>(arguments.result) : nullptr};
    for (u32 index = 0; index < arguments.count; ++index) {
        fold_cell<T, R>(arguments, index, result);
    }
}

// Up to cpu_batch elements, aligned and at even steps.
View batch_of(const View &run, u32 count, u64 *spare) {
    if (run.packed != 0) {
        return packed_view(run.origin + run.first * run.size, run.size, count);
    }
    gather(run, count, spare);
    return packed_view(spare, run.size, count);
}

// Gives each key's segment, or `nowhere`, and notes the first that is too large.
void find_segments(const SegmentRuns &runs, i64 first_row, u32 count, u32 *segments, Tally &tally) {
    u64 spare[cpu_batch];
    const View keys = batch_of(advanced(runs.keys, first_row), count, spare);
    for (u32 row = 0; row < count; ++row) {
        const u64 bits = integer_bits(keys, row);
        const bool is_dropped = (bits & runs.key_sign_bit) != 0;
        const bool fits = bits < runs.segments;
        segments[row] = fits && !is_dropped ? u32(bits) : nowhere;
        if (!fits && !is_dropped) {
            tally.inverted_bad_row = larger(tally.inverted_bad_row, ~u64(first_row + row));
        }
    }
}

} // namespace

template <typename T>
void survey_on_cpu(const View &weights, u32 count, Census &census) {
    const auto mark = [&](u32 word, u32 bits) { census.words[word] |= bits; };
    T spare[cpu_batch];
    for (u32 first = 0; first < count; first += cpu_batch) {
        const u32 length = smaller(cpu_batch, count - first);
        const T *batch = packed_or_gathered(advanced(weights, first), length, spare);
        const ExponentSpan span = with_best_simd([&]() JETSUM_INLINE_LAMBDA {
            ExponentSpan so_far = empty_span();
            for (u32 index = 0; index < length; ++index) {
                so_far = widened(so_far, batch[index]);
            }
            return so_far;
        });
        if (is_narrow<T>(span)) {
            mark_span(span, mark);
            continue;
        }
        for (u32 index = 0; index < length; ++index) {
            mark_span(widened(empty_span(), batch[index]), mark);
        }
    }
}

template <typename T>
void fold_on_cpu(const FoldArguments &arguments) {
    if (arguments.result.size == sizeof(f64)) {
        fold_cells<T, f64>(arguments);
    } else {
        fold_cells<T, T>(arguments);
    }
}

template <typename T>
void add_batch(const Slab &given_slab, const u32 *cells, const T *weights, u32 count) {
    with_best_simd([&given_slab, cells, weights, count]() JETSUM_INLINE_LAMBDA {
        const Slab slab = given_slab; // a copy, which the compiler can see that no store changes
        const Planes &planes = slab.planes;
        u32 slots[cpu_batch];
        T scaled_weights[cpu_batch];
        // What is passed over adds zero to the slab's first cell, which spares a branch that cannot be predicted.
        const auto route = [&](u32 index, u32 plane, T scaled_weight) JETSUM_INLINE_LAMBDA {
            const u32 in_slab = cells[index] - slab.first_cell;
            const u32 taken = mask_of(in_slab < slab.cell_count) & mask_of(plane != nowhere);
            slots[index] = slab.first_cell + (taken & (plane * planes.cells + in_slab));
            scaled_weights[index] = bit_cast<T>(bit_cast<BitsOf<T>>(scaled_weight) & BitsOf<T>(i32(taken)));
        };
        const auto weigh_and_route = [&](u32 index) JETSUM_INLINE_LAMBDA {
            const Weight<T> weight = weigh(planes, weights[index]);
            route(index, weight.plane, weight.scaled);
        };

        // Most weights are usually in the heaviest band.
        const u32 usual_plane = first_finite_plane(planes);
        const BandOfWeights<T> usual(planes, usual_plane);
        u32 unusual = 0;
        for (u32 index = 0; index < count; ++index) {
            const u32 missed = ~mask_of(usual.holds(weights[index]));
            route(index, usual_plane, usual.scaled(weights[index]));
            slots[index] |= missed;
            unusual += missed & 1;
        }
        if (unusual > most_unusual_weights) {
            for (u32 index = 0; index < count; ++index) {
                weigh_and_route(index);
            }
        }
        for (u32 index = 0; index < count; ++index) {
            if (__builtin_expect(slots[index] == nowhere, 0)) {
                weigh_and_route(index);
            }
            add_without_atomics(planes, slots[index], scaled_weights[index]);
        }
    });
}

template <typename T>
Tally sum_segments_on_cpu(const SegmentRuns &runs, const Slab &slab, i64 first, u32 count) {
    Tally tally = {};
    u32 segments[cpu_batch];
    u32 cells[cpu_batch];
    T spare[cpu_batch];
    for (const i64 end = first + count; first < end; first += cpu_batch) {
        const u32 length = u32(smaller<i64>(cpu_batch, end - first));
        const i64 first_row = first / runs.columns;
        u32 column = u32(first - first_row * runs.columns);
        find_segments(runs, first_row, divide_rounding_up(column + length, runs.columns), segments, tally);
        for (u32 index = 0, row = 0; runs.columns > 1 && index < length; ++index) {
            cells[index] = segments[row] == nowhere ? nowhere : segments[row] * runs.columns + column;
            column = column + 1 == runs.columns ? 0 : column + 1;
            row += column == 0 ? 1 : 0;
        }
        const T *values = packed_or_gathered(advanced(runs.values, first), length, spare);
        add_batch(slab, runs.columns > 1 ? cells : segments, values, length);
    }
    return tally;
}

template <typename Key>
void find_bins(const BinRule<Key> &given_rule, const View &x, u32 count, u32 *bins, Tally &tally) {
    const BinRule<Key> rule = given_rule;
    u64 spare[cpu_batch];
    const View batch = batch_of(x, count, spare);
    for (u32 index = 0; index < count; ++index) {
        bins[index] = rule.slot(bin_key<Key>(batch, index));
        if (bins[index] >= rule.bins) {
            ++tally.skipped[bins[index] - rule.bins];
            bins[index] = nowhere;
        }
    }
}

template void survey_on_cpu<f32>(const View &, u32, Census &);
template void survey_on_cpu<f64>(const View &, u32, Census &);
template void fold_on_cpu<f32>(const FoldArguments &);
template void fold_on_cpu<f64>(const FoldArguments &);
template void add_batch(const Slab &, const u32 *, const f32 *, u32);
template void add_batch(const Slab &, const u32 *, const f64 *, u32);
template Tally sum_segments_on_cpu<f32>(const SegmentRuns &, const Slab &, i64, u32);
template Tally sum_segments_on_cpu<f64>(const SegmentRuns &, const Slab &, i64, u32);
template void find_bins(const BinRule<u32> &, const View &, u32, u32 *, Tally &);
template void find_bins(const BinRule<u64> &, const View &, u32, u32 *, Tally &);
template void find_bins(const BinRule<f32> &, const View &, u32, u32 *, Tally &);
template void find_bins(const BinRule<f64> &, const View &, u32, u32 *, Tally &);

} // namespace jetsum::deposition
