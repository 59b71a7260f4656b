// What the library does on each simulated board, as the driver counts it.
#include "tests/support/short_calls.hpp"
#include "tests/support/simulated.hpp"

#include <csignal>
#include <cstdlib>
#include <ctime>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

constexpr int64_t count = 300000;

uint64_t bytes_copied() {
    const simulator::Counters counters = simulator::counters();
    return counters.bytes_to_device + counters.bytes_to_host + counters.bytes_on_device;
}

void each_board_gets_its_own_code_and_memory_mode(void ** /*state*/) {
    struct Row {
        const char *board;
        const char *target;
        jetsum_memory_mode memory;
    };
    for (const Row &row : {Row{"tk1", "sm_32", JETSUM_MEMORY_MANAGED}, Row{"nano", "sm_53", JETSUM_MEMORY_MANAGED},
                           Row{"tx2", "sm_62", JETSUM_MEMORY_MANAGED}, Row{"orin", "sm_72", JETSUM_MEMORY_MAPPED},
                           Row{"discrete", "sm_72", JETSUM_MEMORY_DEVICE}}) {
        on_board(row.board, [&] {
            const jetsum_device_info info = device_info(make_context(JETSUM_BACKEND_AUTO).get());
            assert_string_equal(info.ptx_target, row.target);
            assert_int_equal(info.memory, row.memory);
        });
    }
}

void the_option_overrides_the_environment_and_that_the_board(void ** /*state*/) {
    on_board("tx2", [] {
        setenv("JETSUM_MEMORY", "mapped", 1);
        setenv("JETSUM_PTX", "sm_53", 1);
        const jetsum_device_info info = device_info(make_context(JETSUM_BACKEND_GPU).get());
        assert_int_equal(info.memory, JETSUM_MEMORY_MAPPED);
        assert_string_equal(info.ptx_target, "sm_53");
        assert_int_equal(device_info(make_context(JETSUM_BACKEND_GPU, JETSUM_MEMORY_DEVICE).get()).memory,
                         JETSUM_MEMORY_DEVICE);

        setenv("JETSUM_PTX", "sm_72", 1);
        assert_contains(device_info(make_context(JETSUM_BACKEND_AUTO).get()).gpu_problem, "JETSUM_PTX is sm_72");
        setenv("JETSUM_MEMORY", "pinned", 1);
        jetsum_context *context = nullptr;
        assert_refused(jetsum_context_create(nullptr, &context), "JETSUM_MEMORY is \"pinned\"");
    });
}

void a_jetson_never_copies_a_buffer(void ** /*state*/) {
    for (const char *board : jetsons) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_GPU);
            const Context stream = make_stream(context.get());
            const std::vector<f32> ones(count, 1);
            Placed packed(context.get(), in_buffer, ones);
            Placed pitched(context.get(), {"", Memory::buffer, Layout::pitched}, ones, {300, 1000});
            assert_ok(add_to(context.get(), *packed.view(), *pitched.view()));
            assert_ok(add_to(stream.get(), *pitched.view(), *packed.view()));
            assert_same_bits(sum_of(context.get(), *pitched.view()), 3 * count);
            assert_same_bits(packed.values<f32>(), std::vector<f32>(count, 2));
            assert_true(simulator::counters().launches >= 3);
            assert_int_equal(bytes_copied(), 0);
            assert_int_equal(
                total_timing(context.get()).bytes_to_device + total_timing(context.get()).bytes_from_device, 0);
        });
    }
}

void a_buffer_with_two_sides_is_copied_only_when_stale(void ** /*state*/) {
    for (const char *board : {"discrete", "tx2"}) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_GPU, JETSUM_MEMORY_DEVICE);
            Placed ones(context.get(), in_buffer, std::vector<f32>(count, 1));
            Placed result(context.get(), in_buffer, std::vector<f32>(count, 0));
            for (int round = 0; round < 2; ++round) {
                assert_ok(jetsum_axpy(context.get(), 1, ones.view(), ones.view(), result.view()));
            }
            assert_same_bits(result.values<f32>(), std::vector<f32>(count, 2));
            assert_same_bits(ones.values<f32>(), std::vector<f32>(count, 1));
            const jetsum_timing total = total_timing(context.get());
            assert_int_equal(total.bytes_to_device, count * sizeof(f32));
            assert_int_equal(total.bytes_from_device, count * sizeof(f32));
            assert_int_equal(bytes_copied(), total.bytes_to_device + total.bytes_from_device);
        });
    }
}

void the_callers_memory_is_staged_unless_it_can_be_registered(void ** /*state*/) {
    for (const char *board : boards) {
        on_board(board, [board] {
            const Context context = make_context({0, JETSUM_BACKEND_GPU, JETSUM_MEMORY_AUTO, 0, 2, 64 << 10});
            const std::vector<f32> ones(count, 1);
            const bool registers = std::strcmp(board, "orin") == 0;
            assert_same_bits(sum_of(context.get(), view_of(ones)), count);
            assert_int_equal(bytes_copied(), registers ? 0 : count * sizeof(f32));
            assert_int_equal(last_timing(context.get()).bytes_to_device, bytes_copied());
            assert_true(registers || last_timing(context.get()).launches >= count * sizeof(f32) / (64 << 10));
        });
    }
}

void a_mirror_has_no_device_side_until_the_gpu_uses_it(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        std::vector<f32> owned(count, 1);
        const Mirror mirror = make_mirror(context.get(), view_of(owned));
        assert_ok(jetsum_mirror_zero(mirror.get()));
        assert_ok(jetsum_mirror_to_host(mirror.get()));
        assert_ok(jetsum_mirror_to_device(mirror.get()));
        assert_int_equal(simulator::counters().allocations, 0);
        assert_same_bits(sum_of(context.get(), jetsum_mirror_view(mirror.get())), 0);
        assert_int_equal(jetsum_mirror_bytes_transferred(mirror.get()), bytes_copied());
    });
}

void a_repeated_call_allocates_nothing_and_all_is_given_back(void ** /*state*/) {
    for (const char *board : {"tk1", "discrete"}) {
        on_board(board, [] {
            Context context = make_context(JETSUM_BACKEND_GPU);
            std::vector<f32> values(size_t(4) * count, 1);
            const auto work = [&] {
                assert_ok(add_to(context.get(), view_of(values), view_of(values)));
                sum_of(context.get(), view_of(values));
            };
            work();
            const simulator::Counters first = simulator::counters();
            work();
            assert_int_equal(simulator::counters().allocations, first.allocations);
            assert_int_equal(simulator::counters().modules_loaded, first.modules_loaded);
            assert_ok(jetsum_context_release_scratch(context.get()));
            assert_int_equal(simulator::counters().live_allocations, 0);

            work();
            Buffer outliving = make_buffer(context.get(), 100);
            context.reset();
            assert_ok(jetsum_buffer_begin_cpu_access(outliving.get(), JETSUM_ACCESS_READ));
            outliving.reset();
            assert_int_equal(simulator::counters().live_allocations + simulator::counters().live_handles, 0);
        });
    }
}

void one_multiprocessor_gets_its_work_in_slices(void ** /*state*/) {
    const auto check = [](uint64_t leaf_launches) {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const Placed ones(context.get(), in_buffer, std::vector<f64>(size_t(5) << 20, 1));
        assert_same_bits(sum_of(context.get(), *ones.view()), 5 << 20);
        assert_int_equal(last_timing(context.get()).launches, leaf_launches + 1);
    };
    on_board("tk1", [&] { check(3); });
    on_board("discrete", [&] { check(1); });
}

// Both boards have one multiprocessor, but equal keys queue far longer on the TK1's shared counters.
void the_tk1_gets_fewer_rows_medians_in_a_launch(void ** /*state*/) {
    const auto check = [](uint64_t launches) {
        constexpr int64_t rows = 64;
        constexpr int64_t length = 8192;
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const Placed ones(context.get(), in_buffer, std::vector<f32>(rows * length, 1), {rows, length});
        Placed medians(context.get(), in_buffer, std::vector<f64>(rows));
        const jetsum_group_data data = {sizeof data, *ones.view(), {}, {}, {}, {}};
        const jetsum_grouping along_rows = {sizeof along_rows, 1, {1}, {}, {}, 0, 0};
        const jetsum_statistic median = {JETSUM_REDUCE_PERCENTILE, 50};
        assert_ok(jetsum_reduce_groups(context.get(), &data, &along_rows, nullptr, &median, 1, medians.view()));
        assert_int_equal(last_timing(context.get()).launches, launches);
        assert_same_bits(medians.values<f64>(), std::vector<f64>(rows, 1));
    };
    on_board("nano", [&] { check(1); });
    on_board("tk1", [&] { check(2); });
}

void small_work_and_the_cpu_back_end_leave_the_driver_alone(void ** /*state*/) {
    on_board("orin", [] {
        const std::vector<f32> ones(4 * count, 1);
        const Context automatic = make_context(JETSUM_BACKEND_AUTO);
        const Context cpu = make_context(JETSUM_BACKEND_CPU);
        const Placed placed(cpu.get(), in_buffer, ones);
        sum_of(cpu.get(), *placed.view());
        sum_of(automatic.get(), jetsum_vector(ones.data(), JETSUM_F32, 1000));
        assert_ok(jetsum_warm_up(cpu.get(), nullptr, 0));
        assert_int_equal(simulator::counters().modules_loaded, 0);

        sum_of(automatic.get(), view_of(ones));
        assert_int_equal(last_timing(automatic.get()).gpu_calls, 1);
    });
}

void auto_leaves_f64_and_staged_sums_to_a_boards_cpu(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const auto runs_on_gpu = [&](const Placed &x) {
            sum_of(context.get(), *x.view());
            assert_string_equal(jetsum_fallback_reason(context.get()), "");
            return last_timing(context.get()).gpu_calls == 1;
        };
        constexpr int64_t many = 5 * count;
        assert_true(runs_on_gpu({context.get(), in_buffer, std::vector<f32>(many, 1)}));
        assert_false(runs_on_gpu({context.get(), in_buffer, std::vector<f64>(many, 1)}));
        assert_false(runs_on_gpu({context.get(), plain, std::vector<f32>(many, 1)}));

        // This one pays for its launch, but not for an attachment too, until it has been used for a while.
        const Placed middling(context.get(), in_buffer, std::vector<f32>(2 * count, 1));
        assert_false(runs_on_gpu(middling));
        for (int use = 0; use < 8; ++use) {
            runs_on_gpu(middling);
        }
        assert_true(runs_on_gpu(middling));
        assert_false(runs_on_gpu({context.get(), in_buffer, std::vector<f32>(count, 1)}));
    });
}

// The first launch never ends, so the buffer is certainly the GPU's when it is touched.
void touching_a_buffer_out_of_turn_kills_on_a_tx2(void ** /*state*/) {
    const auto touch_in_flight = [](bool used_by_the_call) {
        return signal_from_child([&] {
            load_simulator("tx2");
            const Context context = make_context(JETSUM_BACKEND_GPU);
            const Placed used(context.get(), in_buffer, std::vector<f32>(100, 1));
            const Placed spare(context.get(), in_buffer, std::vector<f32>(100, 1));
            assert_ok(add_to(context.get(), *spare.view(), *spare.view()));
            simulator::inject("hang:1");
            const Context stream = make_stream(context.get());
            assert_ok(add_to(stream.get(), *used.view(), *used.view()));
            const timespec pause = {0, 1000000};
            for (int tries = 0; tries < (used_by_the_call ? 20000 : 100); ++tries) {
                *static_cast<volatile f32 *>((used_by_the_call ? used : spare).view()->data) = 2;
                nanosleep(&pause, nullptr);
            }
            std::_Exit(0);
        });
    };
    assert_int_equal(touch_in_flight(true), SIGSEGV);
    assert_int_equal(touch_in_flight(false), 0);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(each_board_gets_its_own_code_and_memory_mode),
        cmocka_unit_test(the_option_overrides_the_environment_and_that_the_board),
        cmocka_unit_test(a_jetson_never_copies_a_buffer),
        cmocka_unit_test(a_buffer_with_two_sides_is_copied_only_when_stale),
        cmocka_unit_test(the_callers_memory_is_staged_unless_it_can_be_registered),
        cmocka_unit_test(a_mirror_has_no_device_side_until_the_gpu_uses_it),
        cmocka_unit_test(a_repeated_call_allocates_nothing_and_all_is_given_back),
        cmocka_unit_test(one_multiprocessor_gets_its_work_in_slices),
        cmocka_unit_test(the_tk1_gets_fewer_rows_medians_in_a_launch),
        cmocka_unit_test(small_work_and_the_cpu_back_end_leave_the_driver_alone),
        cmocka_unit_test(auto_leaves_f64_and_staged_sums_to_a_boards_cpu),
        cmocka_unit_test(touching_a_buffer_out_of_turn_kills_on_a_tx2),
    };
    return cmocka_run_group_tests_name("boards", tests, nullptr, nullptr);
}
