// Each way that the driver fails has its own message, and `auto` moves to the CPU only when that is safe.
#include "tests/support/calibrations.hpp"
#include "tests/support/short_calls.hpp"
#include "tests/support/simulated.hpp"

#include <cstdlib>
#include <string>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

// Enough for `auto` to want the GPU.
constexpr int64_t count = 400000;

// So that it does even for memory that must be copied.
class SlowCpu : Calibrations {
public:
    SlowCpu() { calibrate("sum f32 cpu 1 1000\nsum f32 gpu 1 1\naxpy f32 cpu 1 1000\naxpy f32 gpu 1 1\n"); }
};

std::vector<f32> all(f32 value) {
    std::vector<f32> values(count, value);
    return values;
}

void assert_falls_back(jetsum_context *context, const jetsum_array &ones, const char *reason,
                       Place place = Place::here()) {
    assert_same_bits(sum_of(context, ones, place), count, place);
    assert_within(last_timing(context).cpu_calls, 1, 0, place);
    assert_within(last_timing(context).gpu_calls, 0, 0, place);
    assert_contains(jetsum_fallback_reason(context), reason, place);
}

void check_unusable(const char *reason) {
    const Context context = make_context(JETSUM_BACKEND_AUTO);
    const Placed ones(context.get(), in_buffer, all(1));
    assert_falls_back(context.get(), *ones.view(), reason);
    assert_int_equal(device_info(context.get()).gpu_status, JETSUM_ERROR_NO_GPU);
    assert_contains(device_info(context.get()).gpu_problem, reason);
    assert_fails(jetsum_context_set_backend(context.get(), JETSUM_BACKEND_GPU), JETSUM_ERROR_NO_GPU, reason);
    assert_falls_back(context.get(), *ones.view(), reason);

    const jetsum_context_options options = {sizeof options, JETSUM_BACKEND_GPU, JETSUM_MEMORY_AUTO, 0, 0, 0};
    jetsum_context *none = nullptr;
    assert_fails(jetsum_context_create(&options, &none), JETSUM_ERROR_NO_GPU, reason);
    assert_null(none);
}

void without_a_driver(void ** /*state*/) {
    const auto has_driver = [] {
        if (dlopen("libcuda.so.1", RTLD_NOW) != nullptr || dlopen("libcuda.so", RTLD_NOW) != nullptr) {
            std::abort();
        }
    };
    if (signal_from_child(has_driver) != 0) {
        skip();
    }
    assert_int_equal(signal_from_child([] { check_unusable("libcuda.so.1 is not installed"); }), 0);
}

void with_a_driver_that_cannot_start(void ** /*state*/) {
    using Fault = std::pair<const char *, const char *>;
    for (const Fault &fault :
         {Fault{"stub", "stub"}, Fault{"no_device", "group video"}, Fault{"no_compiler", "libnvidia-ptxjitcompiler"}}) {
        on_board("tx2", [&] {
            simulator::inject(fault.first);
            check_unusable(fault.second);
        });
    }
}

void with_a_device_that_is_not_there(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context({0, JETSUM_BACKEND_AUTO, JETSUM_MEMORY_AUTO, 3, 0, 0});
        assert_contains(device_info(context.get()).gpu_problem, "no CUDA device 3");
    });
}

void each_allocation_in_turn_may_fail(void ** /*state*/) {
    on_board("discrete", [] {
        int failures = 0;
        for (bool failed = true; failed; ++failures) {
            const Context context = make_context({0, JETSUM_BACKEND_GPU, JETSUM_MEMORY_AUTO, 0, 2, 256 << 10});
            const std::vector<f32> ones = all(1);
            const jetsum_array view = view_of(ones);
            jetsum_number sum = {};
            simulator::inject(("out_of_memory:" + std::to_string(failures + 1)).c_str());
            const jetsum_status status = jetsum_reduce(context.get(), JETSUM_REDUCE_SUM, &view, nullptr, &sum);
            failed = status != JETSUM_OK;
            if (failed) {
                assert_fails(status, JETSUM_ERROR_OUT_OF_MEMORY, "out of memory");
            }
            simulator::inject("");
            assert_same_bits(sum_of(context.get(), view), count);
        }
        assert_true(failures > 6);
        assert_int_equal(simulator::counters().live_allocations + simulator::counters().live_handles, 0);
    });
}

void out_of_memory_before_a_launch_moves_to_the_cpu(void ** /*state*/) {
    const SlowCpu slow_cpu;
    for (const char *board : {"tx2", "discrete"}) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_AUTO);
            const Placed early(context.get(), in_buffer, all(1));
            simulator::inject("out_of_memory:1");
            const Placed late(context.get(), in_buffer, all(1));
            assert_falls_back(context.get(), *early.view(), "out of memory");
            assert_falls_back(context.get(), *late.view(), "out of memory");
            simulator::inject("");
            assert_same_bits(sum_of(context.get(), *early.view()), count);
            assert_int_equal(last_timing(context.get()).gpu_calls, 1);
            assert_string_equal(jetsum_fallback_reason(context.get()), "");
        });
    }
}

void after_a_fault_intact_inputs_move_to_the_cpu(void ** /*state*/) {
    const SlowCpu slow_cpu;
    on_board("orin", [] {
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const std::vector<f32> ones = all(1);
        simulator::inject("sticky:1");
        assert_falls_back(context.get(), view_of(ones), "device lost");
        assert_falls_back(context.get(), view_of(ones), "device lost");
        assert_int_equal(device_info(context.get()).gpu_status, JETSUM_ERROR_DEVICE_LOST);
    });
}

void after_a_fault_doubtful_inputs_are_lost(void ** /*state*/) {
    const SlowCpu slow_cpu;
    on_board("orin", [] {
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        std::vector<f32> updated = all(1);
        simulator::inject("sticky:1");
        assert_fails(add_to(context.get(), view_of(updated), view_of(updated)), JETSUM_ERROR_DEVICE_LOST,
                     "new process");
    });
    for (const char *board : {"tx2", "orin", "discrete"}) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_AUTO);
            const Buffer buffer = make_buffer(context.get(), count * sizeof(f32));
            const jetsum_array view = jetsum_vector(jetsum_buffer_data(buffer.get()), JETSUM_F32, count);
            simulator::inject("sticky:1");
            for (int call = 0; call < 2; ++call) {
                assert_fails(add_to(context.get(), view, view), JETSUM_ERROR_DEVICE_LOST, "device lost");
            }
            assert_fails(jetsum_buffer_begin_cpu_access(buffer.get(), JETSUM_ACCESS_READ), JETSUM_ERROR_DEVICE_LOST,
                         "lost");
        });
    }
}

void after_a_fault_a_mirror_does_not_pass_off_old_contents(void ** /*state*/) {
    const SlowCpu slow_cpu;
    for (const char *board : {"tx2", "orin"}) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_AUTO);
            std::vector<f32> owned = all(1);
            const Mirror mirror = make_mirror(context.get(), view_of(owned));
            const jetsum_array view = jetsum_mirror_view(mirror.get());
            assert_ok(jetsum_mirror_to_device(mirror.get()));
            simulator::inject("sticky:1");
            assert_fails(add_to(context.get(), view, view), JETSUM_ERROR_DEVICE_LOST, "device lost");
            assert_fails(jetsum_mirror_to_host(mirror.get()), JETSUM_ERROR_DEVICE_LOST, "device lost");
        });
    }
}

void after_a_fault_the_cpu_takes_over_a_whole_batch(void ** /*state*/) {
    const SlowCpu slow_cpu;
    for (const char *fault : {"sticky:1", "sticky:2", "sticky:4", "out_of_memory:3", "out_of_memory:4"}) {
        on_board("tx2", [fault] {
            const Context context = make_context(JETSUM_BACKEND_AUTO);
            const Context stream = make_stream(context.get());
            std::vector<f32> x(100000, 1);
            const jetsum_array view = view_of(x);
            jetsum_number sums[2] = {};
            simulator::inject(fault);
            for (jetsum_number &sum : sums) {
                assert_ok(add_to(stream.get(), view, view));
                assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, &view, nullptr, &sum));
            }
            assert_ok(jetsum_stream_wait(stream.get()));
            assert_same_bits(std::vector<f64>{sums[0].value, sums[1].value}, {200000, 400000});
            assert_same_bits(x, std::vector<f32>(x.size(), 4));
            assert_true(total_timing(stream.get()).cpu_calls > 0);
            assert_contains(jetsum_fallback_reason(stream.get()), fault[0] == 's' ? "device lost" : "out of memory");
        });
    }
}

void after_a_fault_a_batch_fails_at_the_first_call_that_has_lost_its_data(void ** /*state*/) {
    const SlowCpu slow_cpu;
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const Context stream = make_stream(context.get());
        const std::vector<f32> ones(100000, 1);
        const jetsum_array intact = view_of(ones);
        const Placed lost(context.get(), in_buffer, ones);
        jetsum_number sums[3] = {};
        simulator::inject("sticky:2");
        assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, &intact, nullptr, &sums[0]));
        assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, lost.view(), nullptr, &sums[1]));
        assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, &intact, nullptr, &sums[2]));
        assert_fails(jetsum_stream_wait(stream.get()), JETSUM_ERROR_DEVICE_LOST, "device lost");
        assert_same_bits(std::vector<f64>{sums[0].value, sums[1].value, sums[2].value}, {100000, 0, 0});
        assert_ok(jetsum_stream_wait(stream.get()));
    });
}

void a_cuda_pointer_never_reaches_the_cpu(void ** /*state*/) {
    on_board("discrete", [] {
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const Placed small(context.get(), {"", Memory::cuda, Layout::packed}, std::vector<f32>(3, 1));
        const jetsum_array &view = *small.view();
        assert_same_bits(sum_of(context.get(), view), 3);
        assert_refused(add_to(make_context(JETSUM_BACKEND_CPU).get(), view, view), "CUDA pointer");

        jetsum_number sum = {};
        assert_ok(jetsum_context_release_scratch(context.get()));
        simulator::inject("out_of_memory:1");
        assert_fails(jetsum_reduce(context.get(), JETSUM_REDUCE_SUM, &view, nullptr, &sum), JETSUM_ERROR_OUT_OF_MEMORY,
                     "memory");
    });
}

void the_child_of_a_fork_goes_on_with_the_cpu(void ** /*state*/) {
    on_board("orin", [] {
        Context context = make_context(JETSUM_BACKEND_AUTO);
        const Context cpu = make_context(JETSUM_BACKEND_CPU);
        const Context gpu = make_context(JETSUM_BACKEND_GPU);
        Context stream = make_stream(context.get());
        std::vector<f32> ones = all(1);
        const jetsum_array view = view_of(ones);
        sum_of(context.get(), view);
        sum_of(cpu.get(), view); // starts threads, which the child will lack
        const auto child = [&] {
            assert_falls_back(context.get(), view, "forked");
            assert_same_bits(sum_of(cpu.get(), view), count);
            assert_fails(add_to(gpu.get(), view, view), JETSUM_ERROR_NO_GPU, "forked");
            assert_refused(add_to(stream.get(), view, view), "fork");
            stream.reset();
            context.reset();
        };
        assert_int_equal(signal_from_child(child), 0);
        assert_same_bits(sum_of(gpu.get(), view), count);
    });
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(without_a_driver),
        cmocka_unit_test(with_a_driver_that_cannot_start),
        cmocka_unit_test(with_a_device_that_is_not_there),
        cmocka_unit_test(each_allocation_in_turn_may_fail),
        cmocka_unit_test(out_of_memory_before_a_launch_moves_to_the_cpu),
        cmocka_unit_test(after_a_fault_intact_inputs_move_to_the_cpu),
        cmocka_unit_test(after_a_fault_doubtful_inputs_are_lost),
        cmocka_unit_test(after_a_fault_a_mirror_does_not_pass_off_old_contents),
        cmocka_unit_test(after_a_fault_the_cpu_takes_over_a_whole_batch),
        cmocka_unit_test(after_a_fault_a_batch_fails_at_the_first_call_that_has_lost_its_data),
        cmocka_unit_test(a_cuda_pointer_never_reaches_the_cpu),
        cmocka_unit_test(the_child_of_a_fork_goes_on_with_the_cpu),
    };
    return cmocka_run_group_tests_name("driver failures", tests, nullptr, nullptr);
}
