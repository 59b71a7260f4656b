#include "libcore/families/reduce/results.hpp"

#include <cmath>

namespace jetsum {

bool may_overflow(const Question &question, jetsum_reduce_op op, i64 count) {
    const int term_bits = int(8 * question.element_size) * (op == JETSUM_REDUCE_DOT ? 2 : 1);
    return question.is_float == 0 && std::ldexp(double(count), term_bits) >= 0x1p63;
}

bool HostResult::may_fail(i64 count) const {
    const bool has_sum = op == JETSUM_REDUCE_SUM || op == JETSUM_REDUCE_STATS;
    const bool needs_data =
        op != JETSUM_REDUCE_SUM && op != JETSUM_REDUCE_DOT && op != JETSUM_REDUCE_NORM && op != JETSUM_REDUCE_COUNT;
    return (has_sum && may_overflow(question, op, count)) ||
           (needs_data && (question.skip_nan != 0 || count <= i64(question.ddof)));
}

void HostResult::write_answers(FunctionRef<Answer(jetsum_reduce_op)> answer_to) const {
    const auto number_for = [&](jetsum_reduce_op one) -> jetsum_number {
        static const char *const names[] = {"",     "sum",      "min", "max",  "argmin", "argmax",
                                            "mean", "variance", "std", "norm", "dot",    "stats"};
        const Answer found = answer_to(one);
        if (found.obstacle == Obstacle::no_data) {
            refuse("%s is undefined: x is empty%s", names[op], question.skip_nan != 0 ? ", or holds only NaN" : "");
        }
        if (found.obstacle == Obstacle::too_few_for_ddof) {
            refuse("the variance is undefined: ddof is %u, and there are only %llu elements", question.ddof,
                   answer_to(JETSUM_REDUCE_COUNT).bits);
        }
        if (found.obstacle == Obstacle::overflow && one == JETSUM_REDUCE_SUM) {
            fail(JETSUM_ERROR_OVERFLOW,
                 "integer overflow: the sum, about %.17g, does not fit in 64 bits; convert x to f64", found.value);
        }
        constexpr jetsum_dtype dtypes[] = {JETSUM_F64, JETSUM_I64, JETSUM_U64};
        return {found.value, dtypes[int(found.kind)], {i64(found.bits)}};
    };
    if (op != JETSUM_REDUCE_STATS) {
        *number = number_for(op);
        return;
    }
    const jetsum_statistics all = {number_for(JETSUM_REDUCE_COUNT).exact.u64,
                                   number_for(JETSUM_REDUCE_SUM),
                                   number_for(JETSUM_REDUCE_MIN),
                                   number_for(JETSUM_REDUCE_MAX),
                                   number_for(JETSUM_REDUCE_MEAN).value,
                                   number_for(JETSUM_REDUCE_VARIANCE).value,
                                   number_for(JETSUM_REDUCE_STD).value};
    *statistics = all;
}

} // namespace jetsum
