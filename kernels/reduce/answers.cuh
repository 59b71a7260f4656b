// Writes a reduction's answers on the device, a thread to each.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/reduce/answers.hpp"

namespace jetsum {

template <typename Partial>
JETSUM_DEVICE void write_answers(const Answers &answers, const Partial &total) {
    if (thread_index() >= answers.count) {
        return;
    }
    // Indexing a kernel's arguments would copy them to local memory.
    AnswerPlace place = answers.places[0];
    JETSUM_UNROLL
    for (u32 index = 1; index < answers_per_launch; ++index) {
        place = select(thread_index() == index, answers.places[index], place);
    }
    const Answer found = answer(answers.question, place.op, total);
    if (!store_answer(place, found)) {
        *answers.too_large = found.value;
    }
}

} // namespace jetsum
