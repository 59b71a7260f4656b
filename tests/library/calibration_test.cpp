// How auto chooses, by calibrations that the tests write, so that no outcome hangs on a clock.
#include "tests/support/calibrations.hpp"
#include "tests/support/short_calls.hpp"
#include "tests/support/simulated.hpp"
#include "tests/support/trials.hpp"

using namespace jetsum;
using namespace jetsum::testing;

namespace {

// A sum is reckoned at 8 instructions an element. These cross at 40,000 elements.
const char crossing[] = "sum f32 cpu 8000 1000\n"
                        "sum f32 gpu 8000 40000\n"
                        "sum f32 gpu 80000000 40000\n";

bool sums_on_gpu(jetsum_context *context, const Placed &x) {
    sum_of(context, *x.view());
    assert_string_equal(jetsum_fallback_reason(context), "");
    return last_timing(context).gpu_calls == 1;
}

template <typename T = f32>
bool sums_on_gpu(const Placement &placement, size_t count) {
    const Context context = make_context(JETSUM_BACKEND_AUTO);
    return sums_on_gpu(context.get(), Placed(context.get(), placement, std::vector<T>(count, 1)));
}

void auto_changes_side_where_the_curves_cross(void ** /*state*/) {
    on_board("tx2", [] {
        const Calibrations folder;
        assert_false(sums_on_gpu(in_buffer, 41000));
        Calibrations::calibrate(crossing);
        assert_false(sums_on_gpu(in_buffer, 39000));
        assert_true(sums_on_gpu(in_buffer, 41000));
        assert_true(sums_on_gpu<i32>(in_buffer, 41000));
        assert_false(sums_on_gpu<f64>(in_buffer, 41000));
    });
}

void a_programs_own_memory_pays_for_its_copy(void ** /*state*/) {
    on_board("tx2", [] {
        const Calibrations folder;
        Calibrations::calibrate(std::string(crossing) + "sum f32 copy 4000 500\n"); // half the CPU's time
        assert_false(sums_on_gpu(plain, 78000));
        assert_true(sums_on_gpu(plain, 82000));
    });
}

void a_buffer_moves_once_staying_has_cost_as_much_as_moving(void ** /*state*/) {
    on_board("discrete", [] {
        const Calibrations folder;
        Calibrations::calibrate(std::string(crossing) + "sum f32 copy 400000 200000\n");
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const Placed x(context.get(), in_buffer, std::vector<f32>(100000, 1)); // the GPU gains 60 of those 200 us
        for (const bool expected : {false, false, false, true, true}) {
            assert_int_equal(sums_on_gpu(context.get(), x), expected);
        }
    });
}

// The trial sets the field, solves, and gets the field.
void a_models_small_calls_stay_where_it_is_solved(void ** /*state*/) {
    on_board("discrete", [] {
        const Calibrations folder;
        Calibrations::calibrate("conduction f32 cpu 1000 1000000\nconduction f32 gpu 1000 1\n");
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const TrialCase conduction = {{0, "conduction", "", 0, 0, 0, 0, 0}, JETSUM_F32, 0};
        const OwnedTrial trial = make_trial(context.get(), conduction, true);
        assert_ok(jetsum_trial_run(trial.get()));
        assert_ok(jetsum_reset_total_timing(context.get()));
        assert_ok(jetsum_trial_run(trial.get()));
        assert_int_equal(total_timing(context.get()).cpu_calls, 0);
    });
}

void each_power_mode_has_its_own_file(void ** /*state*/) {
    on_board("tx2", [] {
        const Calibrations folder;
        setenv("JETSUM_POWER_MODE", "max", 1);
        Calibrations::calibrate(crossing);
        setenv("JETSUM_POWER_MODE", "frugal", 1);
        assert_false(sums_on_gpu(in_buffer, 41000));
        setenv("JETSUM_POWER_MODE", "max", 1);
        assert_true(sums_on_gpu(in_buffer, 41000));
    });
}

void a_damaged_file_is_named_and_set_aside_whole(void ** /*state*/) {
    on_board("tx2", [] {
        const Calibrations folder;
        const std::string start = std::string("jetsum calibration 1\n") + crossing;
        const std::pair<std::string, const char *> cases[] = {
            {"", "is not a calibration"},
            {"jetsum calibration 2\nend\n", "is not a calibration"},
            {start, "is cut short"},
            {start + "sum f32 gpu 0 5\nend\n", "at line 5"},
            {start + "sum f32 gpu 9 -5\nend\n", "at line 5"},
            {start + "sum f33 gpu 9 5\nend\n", "at line 5"},
            {start + "sum f32 dsp 9 5\nend\n", "at line 5"},
            {start + std::string(300, 'x') + "\nend\n", "at line 5"},
        };
        for (const auto &damaged : cases) {
            Calibrations::write(damaged.first);
            const jetsum_calibration_info info = calibration_info(make_context(JETSUM_BACKEND_AUTO).get());
            assert_int_equal(info.in_use, 0);
            assert_contains(info.problem, damaged.second);
            assert_false(sums_on_gpu(in_buffer, 41000));
        }
    });
}

void a_recording_replaces_only_the_sizes_that_it_covers(void ** /*state*/) {
    on_board("tx2", [] {
        const Calibrations folder;
        Calibrations::calibrate(std::string(crossing) + "dot f64 cpu 77 88\n");
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const Placed x(context.get(), in_buffer, std::vector<f32>(1000, 1));
        const Placed own(context.get(), plain, std::vector<f32>(500, 1));
        assert_refused(jetsum_calibration_finish(context.get()), "no calibration has been started");
        assert_ok(jetsum_calibration_start(context.get()));
        for (const Placed *placed : {&x, &x, &own}) {
            sum_of(context.get(), *placed->view());
        }
        assert_ok(jetsum_calibration_finish(context.get()));
        assert_ok(jetsum_calibration_save(context.get()));

        const std::string saved = Calibrations::read();
        for (const char *line : {"\nsum f32 cpu 8000 1000\n", "\nsum f32 gpu 8000 ", "\nsum f32 gpu 80000000 40000\n",
                                 "\nsum f32 copy 2000 ", "\ndot f64 cpu 77 88\n"}) {
            assert_contains(saved.c_str(), line);
        }
        assert_true(saved.find("gpu 8000 40000\n") == std::string::npos);
        assert_int_equal(calibration_info(make_context(JETSUM_BACKEND_CPU, JETSUM_MEMORY_MANAGED).get()).in_use, 1);
        assert_int_equal(calibration_info(make_context(JETSUM_BACKEND_CPU, JETSUM_MEMORY_DEVICE).get()).in_use, 0);
    });
}

// Only a third of these bytes are in the program's own memory, but copying them takes longer than the kernel does.
void a_recording_learns_the_copy_of_one_array_among_several(void ** /*state*/) {
    on_board("tx2", [] {
        const Calibrations folder;
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const Placed values(context.get(), in_buffer, std::vector<f64>(1000, 1));
        const Placed keys(context.get(), in_buffer, std::vector<i64>(1000, 1));
        assert_ok(jetsum_calibration_start(context.get()));
        for (const Placement &placement : {in_buffer, in_buffer, plain}) {
            const Placed sums(context.get(), placement, std::vector<f64>(1000));
            assert_ok(jetsum_segment_sum(context.get(), values.view(), keys.view(), nullptr, sums.view()));
        }
        assert_ok(jetsum_calibration_finish(context.get()));
        assert_ok(jetsum_calibration_save(context.get()));
        assert_contains(Calibrations::read().c_str(), "\nsegment_sum f64 copy 8000 ");
    });
}

void saving_says_why_it_cannot(void ** /*state*/) {
    on_board("tx2", [] {
        setenv("JETSUM_CALIBRATION", "/dev/null/calibration", 1);
        const Context context = make_context(JETSUM_BACKEND_CPU);
        assert_refused(jetsum_calibration_save(context.get()), "no calibration to save");
        assert_ok(jetsum_calibration_start(context.get()));
        sum_of(context.get(), view_of(std::vector<f32>(1000, 1)));
        assert_ok(jetsum_calibration_finish(context.get()));
        assert_refused(jetsum_calibration_save(context.get()), "cannot write in /dev/null/calibration");
    });
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(auto_changes_side_where_the_curves_cross),
        cmocka_unit_test(a_programs_own_memory_pays_for_its_copy),
        cmocka_unit_test(a_buffer_moves_once_staying_has_cost_as_much_as_moving),
        cmocka_unit_test(a_models_small_calls_stay_where_it_is_solved),
        cmocka_unit_test(each_power_mode_has_its_own_file),
        cmocka_unit_test(a_damaged_file_is_named_and_set_aside_whole),
        cmocka_unit_test(a_recording_replaces_only_the_sizes_that_it_covers),
        cmocka_unit_test(a_recording_learns_the_copy_of_one_array_among_several),
        cmocka_unit_test(saving_says_why_it_cannot),
    };
    return cmocka_run_group_tests_name("calibration", tests, nullptr, nullptr);
}
