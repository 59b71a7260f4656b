// Element types: f64
//
// The top of a reduction's tree, and its answers. The partials are the same for every element type.
#include "kernels/reduce/answers.cuh"

using namespace jetsum;

namespace {

// Gives the bits of LeafTree::total(): the short subtrees are joined from the right, and then all by neighbouring
// pairs.
template <typename Partial>
JETSUM_DEVICE void join_and_answer(const AnswerArguments &arguments) {
    JETSUM_SHARED Partial items[answer_threads + most_tail_subtrees];
    const u32 first = block_index() * answer_threads;
    const u32 count = smaller(arguments.count - first, u32(answer_threads));
    u32 tail = block_index() + 1 == grid_size() ? arguments.tail : 0;
    JETSUM_NO_UNROLL
    for (u32 index = thread_index(); index < count + tail; index += answer_threads) {
        items[index] = static_cast<const Partial *>(arguments.partials)[first + index];
    }
    if (count == 0 && thread_index() == 0) {
        items[0] = Partial{};
    }
    sync_block();
    // One loop does both, since each merge() is a long piece of code.
    JETSUM_NO_UNROLL
    for (u32 distance = 1; tail > 0 || distance < count;) {
        const u32 left = tail > 0 ? count + tail - 2 : 2 * distance * thread_index();
        if (tail > 0 ? thread_index() == 0 : left + distance < count) {
            items[left] = merge(items[left], items[left + distance]);
        }
        distance *= tail > 0 ? 1 : 2;
        tail -= tail > 0 ? 1 : 0;
        sync_block();
    }
    if (arguments.joined == nullptr) {
        write_answers(arguments.answers, items[0]);
    } else if (thread_index() == 0) {
        static_cast<Partial *>(arguments.joined)[block_index()] = items[0];
    }
}

} // namespace

JETSUM_KERNEL(answer_threads) finish_sum(Arguments<AnswerArguments> arguments) {
    join_and_answer<SumPartial>(arguments);
}

JETSUM_KERNEL(answer_threads) finish_moments(Arguments<AnswerArguments> arguments) {
    join_and_answer<MomentPartial>(arguments);
}

JETSUM_KERNEL(answer_threads) finish_extreme(Arguments<AnswerArguments> arguments) {
    join_and_answer<ExtremePartial>(arguments);
}

JETSUM_KERNEL(answer_threads) finish_integers(Arguments<AnswerArguments> arguments) {
    join_and_answer<IntegerPartial>(arguments);
}
