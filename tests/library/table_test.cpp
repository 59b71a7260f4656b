// What the table of kernels says is true of every kernel in it: its code, its calibration and its scratch.
#include "tests/support/calibrations.hpp"
#include "tests/support/library_allocations.hpp"
#include "tests/support/simulated.hpp"
#include "tests/support/trials.hpp"

#include <cstdio>
#include <set>
#include <string>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

bool is(const TrialCase &one, const char *name) {
    return std::strcmp(one.kernel.name, name) == 0;
}

void warming_up_a_kernel_leaves_its_calls_nothing_to_compile(void ** /*state*/) {
    on_board("tx2", [] {
        for_each_trial([](const TrialCase &one) {
            if (is(one, "map") && one.variant > 0) {
                return; // these give their formula to other kernels
            }
            const Context context = make_context(JETSUM_BACKEND_GPU);
            assert_ok(jetsum_warm_up(context.get(), one.kernel.name, one.dtype));
            const uint64_t warm = simulator::counters().modules_loaded;
            assert_ok(jetsum_trial_run(make_trial(context.get(), one, false, 5001).get()));
            const bool has_expression = is(one, "integrate") || is(one, "cubature") || is(one, "qmc") || is(one, "map");
            assert_within(simulator::counters().modules_loaded - warm, has_expression ? 1 : 0, 0);
        });
    });
}

void a_first_call_compiles_only_its_own_kernels(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const uint64_t at_start = simulator::counters().modules_loaded;
        const float x[] = {1, 2};
        const jetsum_array view = jetsum_vector(x, JETSUM_F32, 2);
        jetsum_number sum = {};
        assert_ok(jetsum_reduce(context.get(), JETSUM_REDUCE_SUM, &view, nullptr, &sum));
        assert_int_equal(simulator::counters().modules_loaded - at_start, 1);
        assert_ok(jetsum_warm_up(context.get(), "reduce", JETSUM_F32));
        assert_true(simulator::counters().modules_loaded - at_start > 8);
    });
}

void warm_up_takes_every_name_that_it_ever_has(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        for (const char *name : {"axpy",
                                 "copy",
                                 "deposit",
                                 "deposit_sort",
                                 "gray",
                                 "heat",
                                 "heat_async",
                                 "heat_cells",
                                 "heat_line",
                                 "heat_sweep",
                                 "histogram",
                                 "histogram_weighted",
                                 "integrate",
                                 "integrate_function",
                                 "integrate_samples",
                                 "reduce",
                                 "segment",
                                 "segment_sum",
                                 "slater",
                                 "sobel",
                                 "stats",
                                 "dot",
                                 "weighted_histogram"}) {
            describe_case("%s", name);
            assert_ok(jetsum_warm_up(context.get(), name, JETSUM_I16));
        }
        assert_ok(jetsum_warm_up(context.get(), nullptr, 0));
    });
}

void the_trials_calibrate_every_kind_of_work(void ** /*state*/) {
    const Calibrations folder;
    on_board("discrete", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        assert_ok(jetsum_calibration_start(context.get()));
        for_each_trial([&](const TrialCase &one) {
            const OwnedTrial trial = make_trial(context.get(), one, false, 600);
            for (int run = 0; run < 2 && one.variant == 0; ++run) {
                assert_ok(jetsum_trial_run(trial.get()));
            }
        });
        assert_ok(jetsum_calibration_finish(context.get()));
        assert_ok(jetsum_calibration_save(context.get()));
        std::set<std::string> kinds;
        std::FILE *file = std::fopen(calibration_info(context.get()).path, "re");
        assert_non_null(file);
        for (char line[200]; std::fgets(line, sizeof line, file) != nullptr;) {
            if (std::strstr(line, " gpu ") != nullptr) {
                kinds.emplace(line, std::strcspn(line, " "));
            }
        }
        std::fclose(file);
        assert_int_equal(kinds.size(), jetsum_kernel_count());
        for (const char *stored : {"sum",       "squares", "dot",         "moments",
                                   "extreme",   "axpy",    "histogram",   "histogram_weighted",
                                   "gray",      "sobel",   "samples",     "cumulative",
                                   "integrate", "slater",  "heat_1d",     "heat_2d",
                                   "heat_3d",   "deposit", "segment_sum", "survey",
                                   "round"}) {
            describe_case("%s", stored);
            assert_within(kinds.count(stored), 1, 0);
        }
    });
}

Context make_sizer(jetsum_context *context) {
    jetsum_sizer *sizer = nullptr;
    assert_ok(jetsum_sizer_create(context, &sizer));
    return {sizer, jetsum_context_destroy};
}

jetsum_scratch_size size_from(jetsum_sizer *sizer) {
    jetsum_scratch_size size = {};
    size.struct_size = sizeof size;
    assert_ok(jetsum_get_scratch_size(sizer, &size));
    return size;
}

// Each of the three kinds of scratch may end in a block that is partly unused, and another may have been passed over.
void check_sizes(jetsum_backend backend, int64_t usual_count) {
    constexpr double block = 256 << 10;
    for_each_trial([&](const TrialCase &one) {
        if (is(one, "survey") || is(one, "round")) {
            return; // scatters in chunks
        }
        const int64_t count = is(one, "conduction") ? usual_count / 8 : usual_count; // it makes hundreds of passes
        const Context context = make_context({0, backend, JETSUM_MEMORY_AUTO, 0, 2, 64 << 10});
        const Context sizer = make_sizer(context.get());
        assert_ok(jetsum_trial_run(make_trial(sizer.get(), one, true, count).get()));
        const jetsum_scratch_size size = size_from(sizer.get());

        const bool on_gpu = backend == JETSUM_BACKEND_GPU;
        const OwnedTrial trial = make_trial(context.get(), one, true, count);
        const uint64_t before = on_gpu ? simulator::counters().live_bytes : 0;
        const uint64_t on_host = allocations_in([&] { assert_ok(jetsum_trial_run(trial.get())); }).bytes;
        // Compiling takes host memory too, for a while.
        const auto taken = double(on_gpu ? simulator::counters().live_bytes - before : on_host);
        const auto bound = double(on_gpu ? size.gpu_bytes : size.cpu_bytes);
        assert_within(std::max(taken, bound), bound, (on_gpu ? 4 : 2) * block);
        const bool depends_on_weights = is(one, "deposit") || is(one, "segment_sum");
        if (!depends_on_weights && (on_gpu || can_count_allocations)) {
            assert_within(std::min(4 * taken, bound), bound, 8 * block);
        }
    });
}

void a_sizer_bounds_what_each_kernel_takes(void ** /*state*/) {
    on_board("discrete", [] { check_sizes(JETSUM_BACKEND_GPU, 150000); });
    check_sizes(JETSUM_BACKEND_CPU, 1 << 20);
}

void a_sizer_needs_no_data_and_no_driver(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const Context sizer = make_sizer(context.get());
        const jetsum_array field = jetsum_matrix(nullptr, JETSUM_F32, 8192, 8192, 0);
        jetsum_heat_options options = {};
        options.struct_size = sizeof options;
        options.r = 0.1;
        assert_ok(jetsum_heat(sizer.get(), &field, 100, &options, nullptr));
        assert_within(size_from(sizer.get()).cpu_bytes, 260 << 20, 4 << 20);
        options.r = -1;
        assert_int_equal(jetsum_heat(sizer.get(), &field, 100, &options, nullptr), JETSUM_ERROR_INVALID_ARGUMENT);

        // The sums of a million cells take 8 MB for each band of weights.
        const Context other = make_sizer(context.get());
        const jetsum_segment_sum_options little = {sizeof little, 1 << 20};
        jetsum_scatter *scatter = nullptr;
        assert_ok(jetsum_segment_sum_begin(other.get(), JETSUM_F32, 1 << 24, 1, 1 << 20, &little, &scatter));
        jetsum_scatter_destroy(scatter);
        assert_within(size_from(other.get()).cpu_bytes, 25 << 20, 1 << 20);
        assert_int_equal(simulator::counters().modules_loaded, 0);

        jetsum_scratch_size size = size_from(other.get());
        assert_refused(jetsum_get_scratch_size(context.get(), &size), "jetsum_sizer_create");
    });
}

// The dot product's y follows its x in one sequence. Threads fill pieces of each, and must not lose their places in it.
void a_large_trials_data_is_one_sequence(void ** /*state*/) {
    constexpr int64_t count = 300001;
    const Context context = make_context(JETSUM_BACKEND_CPU);
    const TrialCase dot = {{0, "dot", "", 0, 0, 0, 0, 0}, JETSUM_F64, 0};
    std::vector<double> x_and_y = results_of(make_trial(context.get(), dot, true, count).get());
    std::vector<double> longer_x = results_of(make_trial(context.get(), dot, true, 2 * count).get());
    x_and_y.resize(2 * count);
    longer_x.resize(2 * count);
    assert_same_bits(x_and_y, longer_x);
}

void bad_trials_are_refused(void ** /*state*/) {
    const Context context = make_context(JETSUM_BACKEND_CPU);
    const jetsum_trial_options no_such_variant = {sizeof no_such_variant, 0, 1, 0};
    jetsum_trial *trial = nullptr;
    jetsum_kernel_info info = {};
    info.struct_size = sizeof info;
    assert_refused(jetsum_trial_create(context.get(), "fft", JETSUM_F32, nullptr, &trial), "no kernel named");
    assert_refused(jetsum_trial_create(context.get(), "axpy", JETSUM_U8, nullptr, &trial), "does not take u8");
    assert_refused(jetsum_trial_create(context.get(), "axpy", JETSUM_F32, &no_such_variant, &trial), "variant is 1");
    assert_refused(jetsum_get_kernel_info(jetsum_kernel_count(), &info), "index is");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(warming_up_a_kernel_leaves_its_calls_nothing_to_compile),
        cmocka_unit_test(a_first_call_compiles_only_its_own_kernels),
        cmocka_unit_test(warm_up_takes_every_name_that_it_ever_has),
        cmocka_unit_test(the_trials_calibrate_every_kind_of_work),
        cmocka_unit_test(a_sizer_bounds_what_each_kernel_takes),
        cmocka_unit_test(a_sizer_needs_no_data_and_no_driver),
        cmocka_unit_test(a_large_trials_data_is_one_sequence),
        cmocka_unit_test(bad_trials_are_refused),
    };
    return cmocka_run_group_tests_name("the table of kernels", tests, nullptr, nullptr);
}
