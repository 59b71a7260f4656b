// Integrals of sampled data: the arithmetic that both back ends share.
//
// A row is cut into leaves. Term i of a leaf goes to lane i mod 32, and the lanes are folded in halves. A term is a
// sample if they are evenly spaced and only the total is wanted; otherwise it is the area over an interval.
#pragma once

#include "kernels/integrate/totals.hpp"

namespace jetsum {

// The samples of a row that one leaf reads, which is all that need be computed of a formula at a time.
struct SampleWindow {
    i64 first;
    i64 end;
    bool needs_ends; // and those from body_end() on, which lie apart
};

constexpr u32 longest_sample_window = sample_leaf_length + 4;

JETSUM_INLINE u32 short_rows_per_block(i64 count) {
    return smaller(u32(integrate_threads), sample_leaf_length / u32(count));
}

// What all the rows of a call have in common.
struct SampleShape {
    i64 count; // in a row
    f64 dx;    // if there are no abscissae
    FixedRule rule;
    u32 by_areas;
    u32 has_x;
    u32 has_short_rows;
    i64 ends_offset; // from the index of a sample past body_end() to where a window keeps it

    static SampleShape of(i64 count, f64 dx, FixedRule rule, bool by_areas, bool has_x) {
        return {count, dx, rule, by_areas, has_x, count <= longest_short_row, 0};
    }

    JETSUM_INLINE bool is_short() const { return has_short_rows != 0; }
    JETSUM_INLINE i64 leaves() const { return larger<i64>(divide_rounding_up<i64>(count - 1, sample_leaf_length), 1); }
    JETSUM_INLINE i64 stages() const { return divide_rounding_up<i64>(leaves(), leaves_per_stage); }

    // The samples whose weights are irregular: the first, and from here on.
    JETSUM_INLINE i64 body_end() const { return is_short() ? 1 : count - 3; }

    // Simpson's rule looks a sample further on either side.
    JETSUM_INLINE SampleWindow window_of(i64 leaf) const {
        const i64 first = larger<i64>(leaf * sample_leaf_length - 1, 0);
        const i64 end = smaller<i64>(first + longest_sample_window, count);
        return {first, end, leaf == 0 && by_areas == 0 && end < count};
    }
};

// An infinite or NaN high part stands for itself, whatever the arithmetic left in the low one.
template <typename T>
JETSUM_INLINE Pair<T> tidied(Pair<T> pair) {
    return is_finite(pair.high) && is_finite(pair.low) ? normalized(pair) : Pair<T>{pair.high, 0};
}

template <typename T>
JETSUM_INLINE T rounded(Pair<T> pair) {
    return canonical(is_finite(pair.low) ? pair.high + pair.low : pair.high);
}

template <typename T>
JETSUM_INLINE Pair<T> split_double(f64 high, f64 low = 0) {
    const T rounded_high = T(high);
    return {rounded_high, T((high - f64(rounded_high)) + low)};
}

template <typename C>
JETSUM_INLINE Pair<C> chord_height(C left, C right) {
    return exact_sum(left / 2, right / 2);
}

template <typename C>
JETSUM_INLINE Pair<C> area_of(Pair<C> height, Pair<C> width) {
    const Pair<C> product = exact_product(height.high, width.high);
    return {product.high, fused(height.high, width.low, fused(height.low, width.high, product.low))};
}

// The commonest areas, with nothing left to decide for each: those of unscaled samples that follow each other in
// memory.
template <typename T, typename C, bool is_even>
struct Trapezoids {
    const T *y;
    const T *x;
    Pair<C> dx;

    JETSUM_INLINE Trapezoids from(i64 index) const { return {y + index, is_even ? x : x + index, dx}; }

    JETSUM_INLINE Pair<C> area(usize index) const {
        const Pair<C> width = is_even ? dx : exact_sum(C(x[index + 1]), -C(x[index]));
        return area_of(chord_height(C(y[index]), C(y[index + 1])), width);
    }
};

// A row, with arithmetic in C on samples that are first multiplied by `scale`.
template <typename T, typename C>
struct SampleRow {
    Row<const T> y;
    Row<const T> x; // null if the spacing is even
    SampleShape shape;
    Pair<C> dx;
    C scale;

    JETSUM_INLINE C sample(i64 index) const { return C(y[index]) * scale; }

    // The chord's mean height less the parabola's, where `outer` and `middle` bound the interval.
    JETSUM_INLINE C bulge(i64 outer, i64 middle, i64 far) const {
        const C own = shape.has_x != 0 ? C(x[middle]) - C(x[outer]) : 1;
        const C other = shape.has_x != 0 ? C(x[far]) - C(x[middle]) : 1;
        const C bend = (sample(far) - sample(middle)) * (own / other) - (sample(middle) - sample(outer));
        return bend * (own / (own + other)) / 6;
    }

    // From sample `index` to the next.
    JETSUM_INLINE Pair<C> area(i64 index) const {
        Pair<C> height = chord_height(sample(index), sample(index + 1));
        if (shape.rule.is_simpson != 0) {
            const bool looks_ahead = index % 2 == 0 && index + 2 < shape.count;
            const i64 outer = looks_ahead ? index : index + 1;
            const i64 step = looks_ahead ? 1 : -1;
            const C excess = bulge(outer, outer + step, outer + 2 * step);
            height = is_finite(height.high) ? height + -excess : height;
        }
        return area_of(height, shape.has_x != 0 ? exact_sum(C(x[index + 1]), -C(x[index])) : dx);
    }

    JETSUM_INLINE bool has_trapezoids() const {
        return shape.by_areas != 0 && shape.rule.is_simpson == 0 && y.is_packed() &&
               (shape.has_x == 0 || x.is_packed());
    }

    template <bool is_even>
    JETSUM_INLINE Trapezoids<T, C, is_even> trapezoids_from(i64 index) const {
        return Trapezoids<T, C, is_even>{y.data(), x.data(), dx}.from(index);
    }

    JETSUM_INLINE Pair<C> irregular_total() const {
        Pair<C> total = {0, 0};
        JETSUM_NO_UNROLL
        for (i64 index = 0; index < shape.count; index = larger(index + 1, shape.body_end())) {
            total = total + exact_product(sample(index == 0 ? 0 : index + shape.ends_offset),
                                          C(shape.rule.weight(index, shape.count)));
        }
        return total;
    }

    JETSUM_INLINE Pair<C> sum_of_areas(i64 first, i64 end, u32 step) const {
        Pair<C> total = {0, 0};
        JETSUM_NO_UNROLL
        for (i64 index = first; index < end; index += step) {
            total = total + area(index);
        }
        return total;
    }

    JETSUM_INLINE Pair<C> lane_total(i64 leaf, u32 lane) const {
        i64 index = leaf * sample_leaf_length + lane;
        const i64 leaf_end = (leaf + 1) * sample_leaf_length;
        if (shape.by_areas != 0) {
            return sum_of_areas(index, smaller(leaf_end, shape.count - 1), sample_lanes);
        }
        index += index == 0 ? sample_lanes : 0;
        Pair<C> total = {0, 0};
        JETSUM_NO_UNROLL
        for (const i64 end = smaller(leaf_end, shape.body_end()); index < end; index += sample_lanes) {
            total = total + sample(index);
        }
        return times_power_of_two(total, C(shape.rule.inner_weight(lane)));
    }

    // How many samples of the leaf come before body_end().
    JETSUM_INLINE u32 body_length(i64 leaf) const {
        return u32(larger<i64>(smaller<i64>(shape.body_end() - leaf * sample_leaf_length, sample_leaf_length), 0));
    }
};

template <typename T>
struct SampleTable {
    View y;
    View x;
    SampleShape shape;
    Pair<T> dx;

    JETSUM_INLINE SampleRow<T, T> row(i64 index) const { return {{y, index}, {x, index}, shape, dx, 1}; }

    // For the rare leaf that leaves T's range.
    static constexpr int careful_shift = sizeof(T) == sizeof(f32) ? 0 : SafeRange<f64>::overflow_shift;
    JETSUM_INLINE SampleRow<T, f64> careful_row(i64 index) const {
        return {{y, index}, {x, index}, shape, {shape.dx, 0}, power_of_two<f64>(-careful_shift)};
    }
};

// A back end's Lanes has fold(row, leaf). It gives the same sooner from fold_adjacent(row, leaf), for unscaled samples
// that follow each other in memory, and from fold_areas(trapezoids, count).
template <typename Lanes, typename T, typename C>
JETSUM_INLINE Pair<C> leaf_total(const SampleRow<T, C> &row, i64 leaf, bool is_first_try) {
    const SampleShape &shape = row.shape;
    Pair<C> total = {0, 0};
    if (!shape.is_short() && is_first_try && row.has_trapezoids()) {
        const i64 first = leaf * sample_leaf_length;
        const u32 count = u32(smaller<i64>(shape.count - 1 - first, sample_leaf_length));
        total = row.shape.has_x == 0 ? Lanes::fold_areas(row.template trapezoids_from<true>(first), count)
                                     : Lanes::fold_areas(row.template trapezoids_from<false>(first), count);
    } else if (!shape.is_short()) {
        total = is_first_try && shape.by_areas == 0 && row.y.is_packed() ? Lanes::fold_adjacent(row, leaf)
                                                                         : Lanes::fold(row, leaf);
    } else if (shape.by_areas != 0) {
        total = row.sum_of_areas(0, shape.count - 1, 1);
    }
    return shape.by_areas == 0 && leaf == 0 && shape.count > 1 ? total + row.irregular_total() : total;
}

template <typename T>
JETSUM_INLINE SumRecord<T> narrowed(const Wide &sum) {
    const Wide scaled_sum = near_one(sum);
    return {split_double<T>(scaled_sum.value.high, scaled_sum.value.low), scaled_sum.exponent, 0};
}

template <typename Lanes, typename T>
JETSUM_INLINE SumRecord<T> leaf_record(const SampleTable<T> &table, i64 row, i64 leaf) {
    const Pair<T> total = leaf_total<Lanes>(table.row(row), leaf, true);
    const bool may_have_underflowed =
        sizeof(T) == sizeof(f32) && table.shape.by_areas != 0 && SafeRange<T>::is_tiny(total.high);
    if (SafeRange<T>::fits(total) && !may_have_underflowed) {
        return {total, 0, 0};
    }
    return narrowed<T>(to_wide(leaf_total<Lanes>(table.careful_row(row), leaf, false), SampleTable<T>::careful_shift));
}

template <typename T>
JETSUM_INLINE Wide widened(const SumRecord<T> &record) {
    return to_wide(record.sum, record.exponent);
}

// Whether x[index + 1] fails to carry on the way that the row starts.
template <typename T>
JETSUM_INLINE bool breaks_order(Row<const T> x, i64 index) {
    return !(x[0] < x[1] ? x[index] < x[index + 1] : x[index] > x[index + 1]);
}

template <typename T>
SumRecord<T> leaf_record_on_cpu(const SampleTable<T> &table, i64 row, i64 leaf);

} // namespace jetsum
