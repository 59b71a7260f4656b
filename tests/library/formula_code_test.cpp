// What a formula costs: when its code is compiled, how many launches it takes, and that it allocates nothing.
#include "tests/support/formula.hpp"
#include "tests/support/library_allocations.hpp"
#include "tests/support/simulated.hpp"

using namespace jetsum;
using namespace jetsum::testing;

namespace {

uint64_t modules_loaded() {
    return simulator::counters().modules_loaded;
}

double mean_of(jetsum_context *context, const jetsum_array *x) {
    jetsum_number mean = {};
    assert_ok(jetsum_reduce(context, JETSUM_REDUCE_MEAN, x, nullptr, &mean));
    return mean.value;
}

void code_is_kept_for_other_numbers_sizes_and_formulas_alike(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const Placed ones(context.get(), in_buffer, std::vector<f32>(100, 1));
        const Placed twos(context.get(), in_buffer, std::vector<f32>(333, 2));
        const Placed bytes(context.get(), in_buffer, std::vector<u8>(333, 3));
        assert_same_bits(mean_of(context.get(), Formula("a * n", {{"a", ones.view()}}).with("n", 5).view()), 5);
        const uint64_t loaded = modules_loaded();
        assert_same_bits(mean_of(context.get(), Formula("a * n", {{"a", twos.view()}}).with("n", 7).view()), 14);
        assert_int_equal(modules_loaded(), loaded);
        assert_same_bits(mean_of(context.get(), Formula("a * n", {{"a", bytes.view()}}).with("n", 7).view()), 21);
        assert_int_equal(modules_loaded(), loaded + 1);
    });
}

void fused_calls_after_a_warm_up_compile_nothing_and_need_no_array(void ** /*state*/) {
    on_board("tx2", [] {
        for (const Placement placement : {plain, in_buffer}) {
            const Context context = make_context(JETSUM_BACKEND_GPU);
            const Placed frame(context.get(), placement, std::vector<u8>(9000, 3));
            const Placed values(context.get(), placement, std::vector<f32>(9000));
            const Placed counts(context.get(), placement, std::vector<i64>(10));
            const Placed integral(context.get(), placement, std::vector<f64>(1));
            const jetsum_histogram_options bins = {sizeof bins, 10, 0, 10, 0, nullptr};
            Formula formula(placement.memory == Memory::plain ? "frame^2" : "frame^3", {{"frame", frame.view()}});
            const jetsum_array *x = formula.view();
            for (const char *kernel : {"reduce", "histogram", "integrate_samples", "map"}) {
                assert_ok(jetsum_formula_warm_up(context.get(), kernel, x));
            }
            const uint64_t warm = modules_loaded();
            assert_same_bits(mean_of(context.get(), x), placement.memory == Memory::plain ? 9 : 27);
            const uint64_t launches = last_timing(context.get()).launches;
            assert_ok(jetsum_histogram(context.get(), x, &bins, counts.view(), nullptr));
            assert_ok(jetsum_integrate_samples(context.get(), x, nullptr, nullptr, integral.view()));
            assert_ok(jetsum_map(context.get(), x, values.view()));
            assert_int_equal(modules_loaded(), warm);
            mean_of(context.get(), values.view());
            assert_true(launches <= last_timing(context.get()).launches);
        }
    });
}

void auto_counts_a_compile_that_is_still_to_come(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_AUTO);
        const Placed a(context.get(), in_buffer, std::vector<f32>(100000, 1));
        Formula formula("sin(a) + exp(a) + tanh(a) + erf(a)", {{"a", a.view()}});
        assert_ok(jetsum_warm_up(context.get(), "reduce", JETSUM_F32));
        mean_of(context.get(), formula.view());
        assert_int_equal(last_timing(context.get()).cpu_calls, 1);
        assert_ok(jetsum_formula_warm_up(context.get(), "sum", formula.view()));
        mean_of(context.get(), formula.view());
        assert_int_equal(last_timing(context.get()).gpu_calls, 1);
    });
}

void check_no_allocation(jetsum_backend backend) {
    const Context context = make_context({0, backend, JETSUM_MEMORY_AUTO, 0, 1, 0});
    const Context stream = make_stream(context.get());
    const Placed a(context.get(), in_buffer, std::vector<u8>(3000, 1));
    const Placed result(context.get(), in_buffer, std::vector<f32>(3000));
    Formula formula("a * gain", {{"a", a.view()}});
    jetsum_number sum = {};
    const auto frame = [&] {
        assert_ok(jetsum_map(stream.get(), formula.with("gain", 2).view(), result.view()));
        assert_ok(jetsum_reduce(stream.get(), JETSUM_REDUCE_SUM, formula.with("gain", 3).view(), nullptr, &sum));
        assert_ok(jetsum_stream_wait(stream.get()));
    };
    for (int run = 0; run < 20; ++run) {
        frame();
    }
    assert_int_equal(allocations_in(frame).count, 0);
    assert_same_bits(sum.value, 9000);
}

void a_repeated_call_allocates_nothing(void ** /*state*/) {
    on_board("tx2", [] { check_no_allocation(JETSUM_BACKEND_GPU); });
    check_no_allocation(JETSUM_BACKEND_CPU);
}

void a_sizer_shows_that_no_kernel_keeps_all_the_values(void ** /*state*/) {
    const Context context = make_context(JETSUM_BACKEND_CPU);
    jetsum_sizer *made = nullptr;
    assert_ok(jetsum_sizer_create(context.get(), &made));
    const Context sizer(made, jetsum_context_destroy);
    constexpr int64_t side = 20000;
    const jetsum_array frame = jetsum_matrix(nullptr, JETSUM_U8, side, side, 0);
    const jetsum_array floats = jetsum_matrix(nullptr, JETSUM_F32, side, side, 0);
    const jetsum_array counts = jetsum_vector(nullptr, JETSUM_I64, 10);
    const jetsum_histogram_options bins = {sizeof bins, 10, 0, 10, 0, nullptr};
    Formula formula("sqrt(frame)", {{"frame", &frame}});
    mean_of(made, formula.view());
    assert_ok(jetsum_histogram(made, formula.view(), &bins, &counts, nullptr));
    assert_ok(jetsum_axpy(made, 2, formula.view(), &floats, &floats));
    assert_ok(jetsum_sobel(made, formula.view(), &floats));
    jetsum_scratch_size size = {sizeof size, 0, 0};
    assert_ok(jetsum_get_scratch_size(made, &size));
    assert_in_range(size.cpu_bytes, 1, side * side / 4);
    assert_in_range(size.gpu_bytes, 1, side * side / 2);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(code_is_kept_for_other_numbers_sizes_and_formulas_alike),
        cmocka_unit_test(fused_calls_after_a_warm_up_compile_nothing_and_need_no_array),
        cmocka_unit_test(auto_counts_a_compile_that_is_still_to_come),
        cmocka_unit_test(a_repeated_call_allocates_nothing),
        cmocka_unit_test(a_sizer_shows_that_no_kernel_keeps_all_the_values),
    };
    return cmocka_run_group_tests_name("a formula's code", tests, nullptr, nullptr);
}
