// Calls that a stream launches with no wait between them give what they would one at a time.
#include "tests/support/random.hpp"
#include "tests/support/short_calls.hpp"
#include "tests/support/trials.hpp"

using namespace jetsum;
using namespace jetsum::testing;

namespace {

// Unlike tested(), it has room for a batch to keep arrays of some size.
Context roomy_context() {
    return make_context({0, tests_gpu() ? JETSUM_BACKEND_GPU : JETSUM_BACKEND_CPU, JETSUM_MEMORY_AUTO, 0, 2, 1 << 20});
}

void every_kernel_gives_the_same_when_queued(void ** /*state*/) {
    const Context context = roomy_context();
    const Context stream = make_stream(context.get());
    bool own_memory = false;
    for_each_trial([&](const TrialCase &one) {
        own_memory = !own_memory;
        const OwnedTrial queued = make_trial(stream.get(), one, own_memory, 3001);
        const OwnedTrial blocking = make_trial(one.kernel.tolerance == 0 ? baseline() : context.get(), one, true, 3001);
        for (int run = 0; run < 2; ++run) {
            assert_ok(jetsum_trial_run(queued.get()));
            assert_ok(jetsum_trial_run(blocking.get()));
        }
        assert_ok(jetsum_stream_wait(stream.get()));
        assert_same_bits(results_of(queued.get()), results_of(blocking.get()));
    });
}

// Calls on views that repeat, nest, interleave and overlap, with results on the host among the inputs. Overlaps within
// a call are refused alike on both sides.
class RandomCalls {
public:
    RandomCalls(jetsum_context *context, const jetsum_array &memory, uint64_t seed)
        : context_(context), memory_(memory), unit_(memory.shape[0] / 8), random_(seed) {}

    std::vector<f64> run() {
        std::vector<f64> seen;
        for (int call = 0; call < 40; ++call) {
            seen.push_back(one_call());
        }
        assert_ok(jetsum_stream_wait(context_));
        for (const jetsum_number &number : numbers_) {
            seen.push_back(number.value);
        }
        return seen;
    }

private:
    jetsum_array stretch(int64_t count) {
        const int64_t step = random_.below(4) == 0 ? 2 : 1;
        const int64_t first = random_.below(4) * unit_ + random_.below(4) / 3;
        return jetsum_slice(memory_, 0, first, first + count * step, step);
    }

    jetsum_status one_call() {
        const int64_t count = unit_ * (1 + random_.below(3) / 2) - 1;
        const jetsum_array x = stretch(count);
        const jetsum_array y = stretch(count);
        const jetsum_reduce_output output = {JETSUM_REDUCE_MEAN, stretch(1)};
        jetsum_number &number = numbers_[random_.below(3)];
        const jetsum_array earlier = jetsum_vector(&number.value, JETSUM_F64, 1);
        switch (random_.below(6)) {
        case 0:
            return jetsum_reduce(context_, JETSUM_REDUCE_MEAN, &x, nullptr, &number);
        case 1:
            return jetsum_reduce_into(context_, &x, nullptr, nullptr, &output, 1);
        case 2:
            return jetsum_axpy(context_, 0.5, &earlier, &output.values, &output.values);
        case 3:
            return jetsum_axpy(context_, 0.25, &x, &x, &y);
        default:
            return jetsum_axpy(context_, -0.5, &x, &y, &y);
        }
    }

    jetsum_context *context_;
    jetsum_array memory_;
    int64_t unit_;
    Random random_;
    jetsum_number numbers_[3] = {};
};

void random_chains_give_what_single_calls_do(void ** /*state*/) {
    const Context context = roomy_context();
    const Context stream = make_stream(context.get());
    for (uint64_t seed = 0; seed < 24; ++seed) {
        describe_case("seed %d", int(seed));
        // The largest are registered in place, where the GPU can do that.
        const int64_t unit = seed % 8 == 0 ? 33000 : seed % 8 == 1 ? 2100 : 40;
        std::vector<f64> expected = Random(seed).values<f64>(8 * unit);
        Placed memory(context.get(), seed % 6 == 5 ? in_buffer : plain, expected);
        assert_same_bits(RandomCalls(stream.get(), *memory.view(), seed).run(),
                         RandomCalls(baseline(), view_of(expected), seed).run());
        assert_same_bits(memory.values<f64>(), expected);
    }
}

void a_failure_that_the_data_causes_skips_the_rest(void ** /*state*/) {
    const Context stream = make_stream(tested());
    Placed doubled(tested(), in_buffer, std::vector<f32>(100, 1));
    const Placed huge(tested(), in_buffer, std::vector<i64>(3, i64(1) << 62));
    const Placed missing(tested(), in_buffer, std::vector<f32>(3, __builtin_nanf("")));
    const jetsum_reduce_options skip_nan = {sizeof skip_nan, 1, 0};
    jetsum_number before = {};
    jetsum_number never = {};
    for (int round = 1; round <= 4; ++round) {
        assert_ok(add_to(stream.get(), *doubled.view(), *doubled.view()));
        assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_MAX, doubled.view(), nullptr, &before));
        assert_ok(round % 2 == 0 ? jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, huge.view(), nullptr, &never)
                                 : jetsum_reduce(stream.get(), JETSUM_REDUCE_MIN, missing.view(), &skip_nan, &never));
        assert_ok(add_to(stream.get(), *doubled.view(), *doubled.view()));
        assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_MAX, doubled.view(), nullptr, &never));
        assert_int_equal(jetsum_stream_wait(stream.get()),
                         round % 2 == 0 ? JETSUM_ERROR_OVERFLOW : JETSUM_ERROR_INVALID_ARGUMENT);
        assert_same_bits(std::vector<f64>{before.value, never.value}, {f64(1 << round), 0});
        assert_same_bits(doubled.values<f32>(), std::vector<f32>(100, f32(1 << round)));
    }
    assert_int_equal(total_timing(stream.get()).cpu_calls + total_timing(stream.get()).gpu_calls, 12);
}

void a_plan_made_behind_a_failure_refuses_its_calls(void ** /*state*/) {
    const Context stream = make_stream(tested());
    const std::vector<f64> orbital = {0, 1, 2, 1, 0.5};
    const std::vector<i32> row(5, 0);
    std::vector<f64> value = {-1};
    const jetsum_array views[] = {view_of(orbital), view_of(row), view_of(value),
                                  jetsum_vector(nullptr, JETSUM_F32, 0)};
    jetsum_number mean = {};
    jetsum_slater_plan *plan = nullptr;
    assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_MEAN, &views[3], nullptr, &mean));
    assert_ok(jetsum_slater_plan_create(stream.get(), &views[0], 0.1, nullptr, &plan));
    assert_refused(jetsum_stream_wait(stream.get()), "empty");
    assert_ok(jetsum_slater_integrals(plan, &views[1], &views[2]));
    assert_refused(jetsum_stream_wait(stream.get()), "make it again");
    assert_same_bits(value[0], -1);
    jetsum_slater_plan_destroy(plan);
}

void a_reducer_goes_on_after_a_chunk_was_skipped(void ** /*state*/) {
    const Context stream = make_stream(tested());
    const std::vector<f32> x = Random(2).values<f32>(30000);
    const Placed placed(tested(), in_buffer, x);
    const jetsum_array empty = jetsum_vector(nullptr, JETSUM_F32, 0);
    jetsum_number variance = {};
    jetsum_reducer *reducer = nullptr;
    const auto add = [&](int64_t first, int64_t end) {
        const jetsum_array chunk = jetsum_slice(*placed.view(), 0, first, end, 1);
        assert_ok(jetsum_reducer_add(reducer, &chunk, nullptr));
    };
    assert_ok(jetsum_reducer_begin(stream.get(), JETSUM_REDUCE_VARIANCE, JETSUM_F32, nullptr, &reducer));
    add(0, 100);
    add(100, 9000);
    assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_MEAN, &empty, nullptr, &variance));
    add(0, 777);
    assert_refused(jetsum_stream_wait(stream.get()), "empty");
    add(9000, 9001);
    add(9001, 30000);
    assert_ok(jetsum_reducer_finish(reducer, &variance));
    assert_ok(jetsum_stream_wait(stream.get()));
    jetsum_reducer_destroy(reducer);

    const jetsum_array whole = view_of(x);
    jetsum_number expected = {};
    assert_ok(jetsum_reduce(baseline(), JETSUM_REDUCE_VARIANCE, &whole, nullptr, &expected));
    assert_same_bits(variance.value, expected.value);
}

void more_calls_than_the_queue_holds_all_run_and_are_timed(void ** /*state*/) {
    constexpr int calls = 2 * JETSUM_MAX_QUEUED_CALLS + 9;
    const Context stream = make_stream(tested());
    const Placed one(tested(), in_buffer, std::vector<f32>(1, 1));
    Placed total(tested(), in_buffer, std::vector<f32>(1, 0));
    for (int call = 0; call < calls; ++call) {
        assert_ok(add_to(stream.get(), *total.view(), *one.view()));
    }
    assert_same_bits(total.values<f32>(), {calls});
    assert_ok(jetsum_stream_wait(stream.get()));
    const jetsum_timing last = last_timing(stream.get());
    const jetsum_timing all = total_timing(stream.get());
    assert_int_equal(all.cpu_calls + all.gpu_calls, calls);
    assert_int_equal(last.launches, tests_gpu() ? 1 : 0);
    assert_true(last.kernel_ms > 0 && last.kernel_ms <= last.total_ms && last.total_ms < all.total_ms);
}

void another_contexts_buffer_is_current(void ** /*state*/) {
    const Context other = roomy_context();
    const Context stream = make_stream(tested());
    Placed doubled(tested(), in_buffer, std::vector<f32>(1000, 1));
    assert_ok(add_to(stream.get(), *doubled.view(), *doubled.view()));
    assert_same_bits(sum_of(other.get(), *doubled.view()), 2000);
    assert_ok(add_to(baseline(), *doubled.view(), *doubled.view()));
    assert_same_bits(sum_of(tested(), *doubled.view()), 4000);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_gives_the_same_when_queued),
        cmocka_unit_test(random_chains_give_what_single_calls_do),
        cmocka_unit_test(a_failure_that_the_data_causes_skips_the_rest),
        cmocka_unit_test(a_plan_made_behind_a_failure_refuses_its_calls),
        cmocka_unit_test(a_reducer_goes_on_after_a_chunk_was_skipped),
        cmocka_unit_test(more_calls_than_the_queue_holds_all_run_and_are_timed),
        cmocka_unit_test(another_contexts_buffer_is_current),
    };
    return run_kernel_suite("chained calls", tests);
}
