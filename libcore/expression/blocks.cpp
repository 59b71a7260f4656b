// Each operation is compiled for single numbers, and where the CPU has them for vectors.
#include "libcore/expression/math/lanes.hpp"

#include "libcore/expression/blocks.hpp"
#include "libcore/expression/definitions.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace jetsum::expression {
namespace {

template <typename T>
using BlockCode = void (*)(const BlockOperands<T> &, T *, u32);

template <typename T, int lanes, Operation operation>
void run_block(const BlockOperands<T> &operands, T *result, u32 count) {
    using V = math::Lanes<T, lanes>;
    // Copies, which the stores cannot change.
    const T *values[] = {operands.values[0], operands.values[1], operands.values[2]};
    const size_t steps[] = {operands.steps[0] * lanes, operands.steps[1] * lanes, operands.steps[2] * lanes};
    const auto next = [&](int operand) {
        if (operand >= facts_of(operation).operands) {
            return V(0);
        }
        return V::of(load<typename V::Floats>(std::exchange(values[operand], values[operand] + steps[operand])));
    };
    const auto compute = [&] {
        if constexpr (operation == Operation::table) {
            store(result, math::interpolate(operands.table->template words<T>(), operands.table->count, next(0)).value);
        } else {
            store(result, Definition<operation>::of(next(0), next(1), next(2)).value);
        }
        result += lanes;
    };
    const T *const end = result + count;
    if constexpr (lanes > 1 && facts_of(operation).instructions <= 2) { // the loop would cost as much as its work
        while (end - result >= 4 * lanes) {
            compute();
            compute();
            compute();
            compute();
        }
    }
    while (result < end) {
        compute();
    }
}

template <Operation operation>
void run_block_in_f64(const BlockOperands<f32> &operands, f32 *result, u32 count) {
    f64 wide[block_length];
    const u32 length = round_up<u32>(count, simd_lanes<f64>);
    for (u32 index = 0; index < length; ++index) {
        wide[index] = load<f32>(operands.values[0] + index * operands.steps[0]);
    }
    apply_to_block<f64>(operation, {{wide, wide, wide}, {1, 1, 1}, nullptr}, wide, count);
    std::fill(std::copy_n(wide, count, result), result + round_up<u32>(count, simd_lanes<f32>), 1.0F);
}

#if defined(JETSUM_VECTOR_CODE) && !defined(__SANITIZE_ADDRESS__)
template <typename T, Operation operation>
JETSUM_VECTOR_CODE __attribute__((flatten)) void run_vectors(const BlockOperands<T> &operands, T *result, u32 count) {
    run_block<T, simd_lanes<T>, operation>(operands, result, count);
}
#endif

template <typename T, Operation operation>
BlockCode<T> best_code() {
    if constexpr (sizeof(T) == sizeof(f32) && is_only_f64(operation)) {
        return run_block_in_f64<operation>;
    } else {
#if defined(__SANITIZE_ADDRESS__) || !defined(JETSUM_VECTOR_CODE)
        return run_block<T, 1, operation>;
#elif defined(__x86_64__)
        return has_avx2() ? run_vectors<T, operation> : run_block<T, 1, operation>;
#else
        return run_vectors<T, operation>;
#endif
    }
}

using WithTable = std::make_index_sequence<defined_operations + 1>;

template <typename T, size_t... operations>
auto best_codes(std::index_sequence<operations...>) {
    return std::array<BlockCode<T>, sizeof...(operations)>{best_code<T, Operation(operations)>()...};
}

} // namespace

template <typename T>
void apply_to_block(Operation operation, const BlockOperands<T> &operands, T *result, u32 count) {
    static const auto codes = best_codes<T>(WithTable());
    codes[size_t(operation)](operands, result, count);
}

template void apply_to_block(Operation, const BlockOperands<f32> &, f32 *, u32);
template void apply_to_block(Operation, const BlockOperands<f64> &, f64 *, u32);

f64 apply_to_numbers(Operation operation, f64 a, f64 b, f64 c, const Table *table) {
    f64 vectors[3][simd_lanes<f64>];
    std::fill_n(vectors[0], simd_lanes<f64>, a);
    std::fill_n(vectors[1], simd_lanes<f64>, b);
    std::fill_n(vectors[2], simd_lanes<f64>, c);
    apply_to_block<f64>(operation, {{vectors[0], vectors[1], vectors[2]}, {}, table}, vectors[0], 1);
    return vectors[0][0];
}

} // namespace jetsum::expression
