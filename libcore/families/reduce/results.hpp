// A reduction's answers as the caller's numbers, or as errors.
#pragma once

#include "libcore/families/reduce/plan.hpp"

namespace jetsum {

// What was asked for, and where it goes: `statistics` for JETSUM_REDUCE_STATS, or else `number`.
struct HostResult {
    jetsum_reduce_op op;
    Question question;
    jetsum_number *number;
    jetsum_statistics *statistics;

    // Throws if there is no answer, and then writes nothing.
    template <typename Partial>
    void write(const Partial &total) const {
        write_answers([&](jetsum_reduce_op one) { return answer(question, ReduceOp(one), total); });
    }

    // Whether write() might throw, for so many elements.
    bool may_fail(i64 count) const;

private:
    void write_answers(FunctionRef<Answer(jetsum_reduce_op)> answer_to) const;
};

// Whether a sum, or a dot, of so many integers might need more than 63 bits.
bool may_overflow(const Question &question, jetsum_reduce_op op, i64 count);

} // namespace jetsum
