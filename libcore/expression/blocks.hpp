// One operation over a block of values, on the CPU.
#pragma once

#include "libcore/expression/operations.hpp"
#include "libcore/expression/table.hpp"

namespace jetsum::expression {

constexpr u32 block_length = 256;

// Each may be unaligned. Blocks are read and written in whole vectors; what does not vary is one vector.
template <typename T>
struct BlockOperands {
    const T *values[3];
    u32 steps[3]; // 1, or 0 for what does not vary
    const Table *table;
};

// The result may be an operand.
template <typename T>
void apply_to_block(Operation operation, const BlockOperands<T> &operands, T *result, u32 count);

f64 apply_to_numbers(Operation operation, f64 a, f64 b, f64 c, const Table *table);

} // namespace jetsum::expression
