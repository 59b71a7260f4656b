// What a stream's batches cost, as the simulated driver counts it.
#include "tests/support/library_allocations.hpp"
#include "tests/support/random.hpp"
#include "tests/support/short_calls.hpp"
#include "tests/support/simulated.hpp"

#include <cstdlib>
#include <sys/resource.h>
#include <unistd.h>

using namespace jetsum;
using namespace jetsum::testing;
using simulator::counters;
using simulator::Counters;

namespace {

class Frame {
public:
    static constexpr int64_t height = 270;
    static constexpr int64_t width = 480;

    Frame(jetsum_context *context, Placement placement)
        : colour_(context, placement, Random(1).values<u8>(height * width * 3), {height, width, 3}),
          gray_(context, placement, std::vector<u8>(height * width), {height, width}),
          edges_(context, placement, std::vector<f32>(height * width), {height, width}),
          counts_(context, placement, std::vector<i64>(256)) {}

    void queue(jetsum_context *stream) {
        const jetsum_histogram_options bins = {sizeof bins, 256, 0, 1443, 0, nullptr};
        assert_ok(jetsum_gray(stream, colour_.view(), JETSUM_ORDER_RGB, gray_.view()));
        assert_ok(jetsum_sobel(stream, gray_.view(), edges_.view()));
        assert_ok(jetsum_histogram(stream, edges_.view(), &bins, counts_.view(), &summary_));
        assert_ok(jetsum_stats(stream, edges_.view(), nullptr, &statistics_));
    }

    void run(jetsum_context *stream) {
        queue(stream);
        assert_ok(jetsum_stream_wait(stream));
    }

    void assert_same_as_on_the_cpu() {
        const Context cpu = make_context(JETSUM_BACKEND_CPU);
        Frame expected(cpu.get(), plain);
        expected.queue(cpu.get());
        assert_same_bits(counts_.values<i64>(), expected.counts_.values<i64>());
        assert_same_bits(edges_.values<f32>(), expected.edges_.values<f32>());
        assert_same_bits(statistics_.variance, expected.statistics_.variance);
        assert_same_bits(summary_.high, 1443);
    }

private:
    Placed colour_;
    Placed gray_;
    Placed edges_;
    Placed counts_;
    jetsum_histogram_summary summary_ = {};
    jetsum_statistics statistics_ = {};
};

void a_repeated_frame_makes_one_wait_and_no_attachment_or_allocation(void ** /*state*/) {
    for (const char *board : {"tx2", "orin", "discrete"}) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_GPU);
            const Context stream = make_stream(context.get());
            Frame frame(context.get(), in_buffer);
            const Allocations at_first = allocations_in([&] { frame.run(stream.get()); });
            const Counters before = counters();
            const Allocations repeated = allocations_in([&] { frame.run(stream.get()); });
            assert_int_equal(counters().waits - before.waits, 1);
            assert_int_equal(counters().attachments, before.attachments);
            assert_int_equal(counters().allocations, before.allocations);
            assert_int_equal(counters().live_handles, before.live_handles);
            assert_int_equal(repeated.count, 0);
            assert_int_equal(at_first.count > 0, can_count_allocations);
            frame.assert_same_as_on_the_cpu();
        });
    }
}

void a_stream_on_the_cpu_allocates_nothing_either(void ** /*state*/) {
    const Context context = make_context(JETSUM_BACKEND_CPU);
    const Context stream = make_stream(context.get());
    Frame frame(context.get(), in_buffer);
    frame.run(stream.get());
    assert_int_equal(allocations_in([&] { frame.run(stream.get()); }).count, 0);
    frame.assert_same_as_on_the_cpu();
}

// The first launch never ends, so whatever waited for it would not return.
void queued_calls_return_before_the_gpu_has_run_them(void ** /*state*/) {
    for (const bool wraps_cuda : {false, true}) {
        const auto child = [&] {
            load_simulator("tx2");
            const Context context = make_context(JETSUM_BACKEND_GPU);
            jetsum_stream *stream = nullptr;
            assert_ok(wraps_cuda ? jetsum_stream_wrap_cuda(context.get(), nullptr, &stream)
                                 : jetsum_stream_create(context.get(), &stream));
            const Placement placement = {"", wraps_cuda ? Memory::cuda : Memory::buffer, Layout::packed};
            const Placed x(context.get(), placement, std::vector<f32>(20000, 1));
            const Placed mean(context.get(), placement, std::vector<f32>(1));
            const jetsum_reduce_output output = {JETSUM_REDUCE_MEAN, *mean.view()};
            const auto chain = [&] {
                assert_ok(jetsum_reduce_into(stream, x.view(), nullptr, nullptr, &output, 1));
                assert_ok(add_to(stream, jetsum_slice(*x.view(), 0, 0, 1, 1), *mean.view()));
            };
            chain();
            assert_ok(jetsum_stream_wait(stream));
            const Counters before = counters();
            simulator::inject("hang:1");
            alarm(30);
            chain();
            chain();
            assert_int_equal(counters().launches - before.launches, 8);
            assert_int_equal(counters().waits, before.waits);
            std::_Exit(0);
        };
        assert_int_equal(signal_from_child(child), 0);
    }
}

void a_buffer_stays_attached_until_the_cpu_wants_it(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        Placed ones(context.get(), in_buffer, std::vector<f32>(1000, 1));
        for (int call = 0; call < 10; ++call) {
            assert_same_bits(sum_of(context.get(), *ones.view()), 1000);
        }
        assert_int_equal(counters().attachments, 1);
        assert_same_bits(ones.values<f32>(), std::vector<f32>(1000, 1));
        assert_int_equal(counters().attachments, 2);

        // A new stream may get the handle of one that is gone.
        for (int round = 0; round < 3; ++round) {
            assert_ok(add_to(make_stream(context.get()).get(), *ones.view(), *ones.view()));
        }
        assert_same_bits(ones.values<f32>(), std::vector<f32>(1000, 8));
    });
}

void the_callers_memory_goes_up_once_in_a_batch(void ** /*state*/) {
    for (const char *board : {"tx2", "discrete"}) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_GPU);
            const Context stream = make_stream(context.get());
            Frame frame(context.get(), plain);
            frame.run(stream.get());
            const Counters before = counters();
            assert_ok(jetsum_reset_total_timing(stream.get()));
            frame.run(stream.get());
            assert_int_equal(total_timing(stream.get()).bytes_to_device, Frame::height * Frame::width * 3);
            assert_int_equal(counters().waits - before.waits, 1);
            assert_int_equal(counters().allocations, before.allocations);
            frame.assert_same_as_on_the_cpu();
        });
    }
}

void a_batch_forgets_that_memory_and_keeps_within_its_limit(void ** /*state*/) {
    on_board("discrete", [] {
        constexpr uint64_t limit = 4 * (64 << 10);
        const Context context = make_context({0, JETSUM_BACKEND_GPU, JETSUM_MEMORY_AUTO, 0, 2, limit / 4});
        const Context stream = make_stream(context.get());
        for (const uint64_t bytes : {limit, limit + 1}) {
            std::vector<u8> x(bytes);
            const jetsum_array views[] = {view_of(x), jetsum_slice(view_of(x), 0, 5, JETSUM_END, 3)};
            for (const u8 value : {1, 2}) {
                std::fill(x.begin(), x.end(), value);
                jetsum_number sums[2] = {};
                const uint64_t before = counters().bytes_to_device;
                assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, &views[0], nullptr, &sums[0]));
                assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, &views[1], nullptr, &sums[1]));
                assert_ok(jetsum_stream_wait(stream.get()));
                assert_int_equal(sums[0].exact.u64 + sums[1].exact.u64, value * (bytes + views[1].shape[0]));
                assert_int_equal(counters().bytes_to_device - before, bytes + (bytes > limit ? views[1].shape[0] : 0));
            }
        }
    });
}

// The second buffer's call never ends.
void taking_one_buffer_does_not_wait_for_the_next(void ** /*state*/) {
    const auto child = [] {
        load_simulator("tx2");
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const Context stream = make_stream(context.get());
        Placed first(context.get(), in_buffer, std::vector<f32>(64, 1));
        const Placed second(context.get(), in_buffer, std::vector<f32>(64, 1));
        assert_ok(add_to(stream.get(), *first.view(), *first.view()));
        assert_ok(jetsum_stream_wait(stream.get()));
        simulator::inject("hang:2");
        alarm(30);
        assert_ok(add_to(stream.get(), *first.view(), *first.view()));
        assert_ok(add_to(stream.get(), *second.view(), *second.view()));
        assert_same_bits(first.values<f32>(), std::vector<f32>(64, 4));
        std::_Exit(0);
    };
    assert_int_equal(signal_from_child(child), 0);
}

void a_long_call_sleeps_and_a_brief_one_does_not(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const Placed field(context.get(), in_buffer, Random(1).values<f32>(1 << 20));
        sum_of(context.get(), jetsum_slice(*field.view(), 0, 0, 1000, 1));
        assert_int_equal(counters().sleeps, 0);
        jetsum_heat_options options = {};
        options.struct_size = sizeof options;
        options.r = 0.25;
        assert_ok(jetsum_heat(context.get(), field.view(), 128, &options, nullptr));
        assert_int_equal(counters().sleeps, 1);
    });
}

void the_old_boards_read_outputs_from_cached_memory(void ** /*state*/) {
    for (const char *board : {"nano", "discrete"}) {
        on_board(board, [board] {
            const Context context = make_context(JETSUM_BACKEND_GPU);
            const Context stream = make_stream(context.get());
            std::vector<f32> x(100000, 1);
            assert_ok(add_to(context.get(), view_of(x), view_of(x)));
            assert_ok(add_to(stream.get(), view_of(x), view_of(x)));
            assert_ok(jetsum_stream_wait(stream.get()));
            assert_same_bits(x, std::vector<f32>(x.size(), 4));
            const bool lands_in_pinned = std::strcmp(board, "discrete") == 0;
            assert_int_equal(counters().bytes_to_host, lands_in_pinned ? 2 * x.size() * sizeof(f32) : 0);
        });
    }
}

void a_stream_that_cannot_be_had_is_out_of_memory(void ** /*state*/) {
    if (!can_count_allocations) {
        skip(); // nor can a sanitizer live under such a limit
    }
    const auto child = [] {
        const Context context = make_context(JETSUM_BACKEND_CPU);
        const rlimit limit = {256 << 20, 256 << 20};
        assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
        jetsum_status status = JETSUM_OK;
        for (int made = 0; made < 10000 && status == JETSUM_OK; ++made) {
            jetsum_stream *stream = nullptr;
            status = jetsum_stream_create(context.get(), &stream);
        }
        assert_fails(status, JETSUM_ERROR_OUT_OF_MEMORY, "memory");
    };
    assert_int_equal(signal_from_child(child), 0);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_frame_makes_one_wait_and_no_attachment_or_allocation),
        cmocka_unit_test(a_stream_on_the_cpu_allocates_nothing_either),
        cmocka_unit_test(queued_calls_return_before_the_gpu_has_run_them),
        cmocka_unit_test(a_buffer_stays_attached_until_the_cpu_wants_it),
        cmocka_unit_test(the_callers_memory_goes_up_once_in_a_batch),
        cmocka_unit_test(a_batch_forgets_that_memory_and_keeps_within_its_limit),
        cmocka_unit_test(taking_one_buffer_does_not_wait_for_the_next),
        cmocka_unit_test(a_long_call_sleeps_and_a_brief_one_does_not),
        cmocka_unit_test(the_old_boards_read_outputs_from_cached_memory),
        cmocka_unit_test(a_stream_that_cannot_be_had_is_out_of_memory),
    };
    return cmocka_run_group_tests_name("batches", tests, nullptr, nullptr);
}
