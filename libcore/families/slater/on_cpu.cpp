// Slater integrals on the CPU. A batch of rows is sorted by potential, so that each potential is made once for the
// batch, and stays in a thread's cache for its dot products.
#include "kernels/copy/copy.hpp"
#include "libcore/families/slater/plan.hpp"

namespace jetsum {
namespace {

constexpr int row_bits = 22;
constexpr i64 rows_per_batch = i64(1) << row_bits;
constexpr i64 rows_per_task = 256;
constexpr int digit_bits = 11;

// An entry is a potential's number above a row's place in its batch. Returns whichever array ends up sorted.
u64 *sort_by_potential(u64 *entries, u64 *spare, i64 count) {
    u64 all_bits = 0;
    for (i64 index = 0; index < count; ++index) {
        all_bits |= entries[index];
    }
    for (int shift = row_bits; shift < 64 && all_bits >> shift != 0; shift += digit_bits) {
        const auto digit = [&](u64 entry) { return entry >> shift & ((1 << digit_bits) - 1); };
        u32 starts[(1 << digit_bits) + 1] = {};
        for (i64 index = 0; index < count; ++index) {
            ++starts[digit(entries[index]) + 1];
        }
        for (u32 value = 0; value < 1 << digit_bits; ++value) {
            starts[value + 1] += starts[value];
        }
        for (i64 index = 0; index < count; ++index) {
            spare[starts[digit(entries[index])]++] = entries[index];
        }
        std::swap(entries, spare);
    }
    return entries;
}

template <typename T>
class CpuSlater {
public:
    CpuSlater(CpuCall &call, const SlaterRequest &request)
        : call_(call), request_(request),
          table_(request.plan->table(call.packed<T>(request.orbitals), call.packed<T>(request.coefficients))),
          rows_(integers_of(request.integrals.view(), request.integrals.dtype)),
          targets_(request.targets ? integers_of(request.targets.view(), request.targets.dtype) : Integers{}),
          most_rows_(smaller(request.rows, rows_per_batch)), entries_(call.host_scratch<u64>(2 * most_rows_)),
          values_(call.host_scratch<T>(most_rows_)), potential_length_(round_up<usize>(table_.points, 64)),
          potentials_(call.host_scratch<T>(u64(potential_length_) * call.threads().size())) {}

    void list() {
        for (i64 first = 0; first < request_.rows; first += rows_per_batch) {
            const i64 count = compute_batch(first);
            scatter_in_parallel(call_.threads(), values_, count, advanced(request_.results.view(), first));
        }
    }

    void assemble() {
        const i64 size = request_.results.count;
        f64 *totals = call_.host_scratch<f64>(size);
        T *spare = call_.host_scratch<T>(most_rows_);
        std::fill_n(totals, size, 0.0);
        for (i64 first = 0; first < request_.rows; first += rows_per_batch) {
            const i64 count = compute_batch(first);
            const T *factors = packed_or_gathered(advanced(request_.factors.view(), first), count, spare);
            for (i64 index = 0; index < count; ++index) {
                totals[targets_[first + index]] += factors[index] * values_[index];
            }
        }
        T *matrix = call_.packed<T>(request_.results);
        for (i64 index = 0; index < size; ++index) {
            matrix[index] = totals[index] != 0 ? canonical(T(matrix[index] + totals[index])) : matrix[index];
        }
    }

private:
    u64 checked_entry(i64 first, i64 index) const {
        const i64 place = first + index;
        const SlaterRow row = rows_.row(place);
        if (!is_in_table(row, table_) || (request_.targets && targets_[place] >= u64(request_.results.count))) {
            request_.refuse_row(place, {advanced(rows_.elements, place * slater_columns), rows_.is_signed, 0},
                                {advanced(targets_.elements, place), targets_.is_signed, 0});
        }
        return (u64(pair_index(row.b, row.d)) * table_.lambda_count + row.lambda) << row_bits | u64(index);
    }

    // Returns how many rows it has.
    i64 compute_batch(i64 first) {
        const i64 count = smaller(rows_per_batch, request_.rows - first);
        for (i64 index = 0; index < count; ++index) {
            entries_[index] = checked_entry(first, index);
        }
        const u64 *sorted = sort_by_potential(entries_, entries_ + most_rows_, count);
        call_.threads().for_each(u64(divide_rounding_up(count, rows_per_task)), [&](u64 task, int thread) {
            T *potential = potentials_ + potential_length_ * thread;
            const i64 begin = i64(task) * rows_per_task;
            for (i64 place = begin; place < smaller(count, begin + rows_per_task); ++place) {
                const i64 index = i64(sorted[place] % rows_per_batch);
                const SlaterRow row = rows_.row(first + index);
                if (place == begin || sorted[place] >> row_bits != sorted[place - 1] >> row_bits) {
                    weighted_potential_on_cpu(table_, row, potential);
                }
                values_[index] = slater_integral_on_cpu(table_, row, potential);
            }
        });
        return count;
    }

    CpuCall &call_;
    const SlaterRequest &request_;
    SlaterTable<T> table_;
    Integers rows_;
    Integers targets_;
    i64 most_rows_;
    u64 *entries_;
    T *values_;
    usize potential_length_;
    T *potentials_; // one for each thread
};

} // namespace

u64 slater_cpu_scratch(const SlaterRequest &request, u64 threads) {
    const u64 size = jetsum_dtype_size(request.plan->dtype);
    const u64 rows = u64(smaller(request.rows, rows_per_batch));
    const u64 to_assemble = u64(request.results.count) * sizeof(f64) + rows * size + copy_of(request.results).cpu;
    return rows * (2 * sizeof(u64) + size) + round_up<u64>(request.plan->points, 64) * size * threads +
           (request.targets ? to_assemble : 0);
}

template <typename T>
void run_slater(CpuCall &call, const SlaterRequest &request) {
    CpuSlater<T> slater(call, request);
    if (request.targets) {
        slater.assemble();
    } else {
        slater.list();
    }
}

template void run_slater<f32>(CpuCall &, const SlaterRequest &);
template void run_slater<f64>(CpuCall &, const SlaterRequest &);

} // namespace jetsum
