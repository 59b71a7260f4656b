// Fixed rules over expressions, against long double.
#include "tests/support/function.hpp"
#include "tests/support/placed.hpp"
#include "tests/support/random.hpp"

#include <cmath>

using namespace jetsum::testing;

namespace {

constexpr jetsum_rule trapezoid = JETSUM_RULE_TRAPEZOID;
constexpr jetsum_rule simpson = JETSUM_RULE_SIMPSON;

double integral(const Function &function, double from, double to, const jetsum_integrate_options &options,
                const double *parameters = nullptr) {
    jetsum_integral result = {};
    assert_ok(jetsum_integrate(tested(), function.get(), parameters, from, to, &options, &result));
    assert_int_equal(result.evaluations, options.intervals + 1);
    return result.value;
}

// The rule's own error on x^2 + 1 is known exactly. Two million points in f64 take a small GPU several launches.
void parabola_is_right_to_the_last_place(void **) {
    const Function parabola = parsed("x^2 + 1");
    std::vector<int64_t> sizes = {1, 2, 3, 33, 64, 65, 66, 1025, 4094, 4095, 4097, 65505, 2200001};
    if (tests_large_sizes() || !tests_gpu()) {
        sizes.insert(sizes.end(), {1 << 20, (1 << 24) + 3});
    }
    if (tests_large_sizes()) {
        sizes.push_back((int64_t(1) << (tests_gpu() && device_info(tested()).multiprocessors > 20 ? 33 : 25)) + 1);
    }
    for (const int64_t intervals : sizes) {
        describe_case("%lld intervals", (long long)intervals);
        const long double step = 6.0L / intervals;
        const long double expected = 24 + step * step;
        assert_within(integral(parabola, -3, 3, rule_options(trapezoid, intervals)), expected, 3e-16 * expected);
        assert_within(integral(parabola, 3, -3, rule_options(trapezoid, intervals, JETSUM_F32)), -expected,
                      1e-7 * expected);
        assert_within(integral(parabola, -3, 3, rule_options(simpson, intervals + intervals % 2)), 24, 1e-14);
    }
}

void errors_fall_at_each_rules_order(void **) {
    const Function function = parsed("exp(x)");
    for (const jetsum_rule rule : {trapezoid, simpson}) {
        const auto error = [&](int64_t n) { return integral(function, 0, 1, rule_options(rule, n)) - (M_E - 1); };
        assert_within(std::log2(error(32) / error(64)), rule == simpson ? 4 : 2, 0.01);
    }
}

// Over a range so short that its two ends are one f32, the rule gives the function's value.
void every_operation_has_its_value(void **) {
    const Function function =
        parsed("(k==0)*sin(x) + (k==1)*cos(x) + (k==2)*tan(x) + (k==3)*asin(x) + (k==4)*acos(x) + (k==5)*atan(x) +"
               "(k==6)*sinh(x) + (k==7)*cosh(x) + (k==8)*tanh(x) + (k==9)*exp(x) + (k==10)*log(x) + (k==11)*log10(x) +"
               "(k==12)*sqrt(x) + (k==13)*abs(x-a) + (k==14)*floor(-9*x) + (k==15)*erf(x) + (k==16)*min(a,x) +"
               "(k==17)*max(x,a) + (k==18)*x^a + (k==19)*(a/x - x^-3) + (k==20)*((x<a) + 2*(x<=x) + 4*(x>a) + 8*(x>=a) "
               "+ 16*(x!=a))",
               {"a", "k"});
    const long double x = 0.375;
    const long double a = 1.25;
    const long double expected[] = {sinl(x),  cosl(x),   tanl(x),  asinl(x),   acosl(x),
                                    atanl(x), sinhl(x),  coshl(x), tanhl(x),   expl(x),
                                    logl(x),  log10l(x), sqrtl(x), a - x,      -4,
                                    erfl(x),  x,         a,        powl(x, a), a / x - 1 / x / x / x,
                                    19};
    for (const jetsum_dtype dtype : {JETSUM_F32, JETSUM_F64}) {
        for (size_t index = 0; index < std::size(expected); ++index) {
            describe_case("operation %zu in %s", index, jetsum_dtype_name(dtype));
            const double parameters[] = {double(a), double(index)};
            const double found =
                integral(function, 0.375, 0.375 + 0x1p-54, rule_options(trapezoid, 1, dtype), parameters);
            assert_within(found * 0x1p54, expected[index],
                          fabsl(expected[index]) * (dtype == JETSUM_F32 ? 6e-7 : 2e-15));
        }
    }
}

// An odd function leaves nothing but rounding errors, which show any change in the order of the sums.
void bits_are_those_of_one_cpu_thread(void **) {
    std::vector<int64_t> sizes = {2, 4, 62, 66, 130, 258, 514, 1026, 1090, 5000, 70002, 300000};
    if (tests_large_sizes()) {
        sizes.push_back(int64_t(1) << 28); // two bursts to a lane
    }
    for (const char *text : {"sin(7*x) * exp(-x^2)", "x^3 * 1e37", "x^3 * 1e306"}) {
        const Function function = parsed(text);
        for (const int64_t intervals : sizes) {
            for (const jetsum_dtype dtype : {JETSUM_F32, JETSUM_F64}) {
                describe_case("%s, %lld intervals in %s", text, (long long)intervals, jetsum_dtype_name(dtype));
                const auto options = rule_options(intervals % 4 == 0 ? simpson : trapezoid, intervals, dtype);
                jetsum_integral expected = {};
                assert_ok(jetsum_integrate(baseline(), function.get(), nullptr, -2.7, 2.7, &options, &expected));
                assert_same_bits(integral(function, -2.7, 2.7, options), expected.value);
            }
        }
    }
}

void the_ends_are_the_limits_themselves(void **) {
    const Function arc = parsed("sqrt((x - 0.1) * (0.7 - x))");
    for (const jetsum_dtype dtype : {JETSUM_F32, JETSUM_F64}) {
        assert_within(integral(arc, 0.1, 0.7, rule_options(simpson, 9998, dtype)), M_PI * 0.045, 1e-6);
    }
}

void extreme_values_are_kept(void **) {
    const Function constant = parsed("min(k, 2*k)", {"k"});
    const auto of = [&](double k, jetsum_dtype dtype) {
        return integral(constant, 0, 0.5, rule_options(simpson, 5000, dtype), &k);
    };
    assert_same_bits(of(0x1p127, JETSUM_F32), 0x1p126);
    assert_same_bits(of(0x1p1023, JETSUM_F64), 0x1p1022);
    assert_same_bits(of(0x1p-140, JETSUM_F32), 0x1p-141);
    assert_same_bits(of(-INFINITY, JETSUM_F32), -INFINITY);
    assert_true(std::isnan(of(NAN, JETSUM_F64)));
}

// Each small term would vanish beside the spike in a plain f32 sum.
void constants_after_a_spike_count(void **) {
    const Function spike = parsed("1 + 2^24 * (x == 1)");
    const double expected = 100000 + (0x1p24 - 1);
    assert_within(integral(spike, 0, 100000, rule_options(trapezoid, 100000, JETSUM_F32)), expected,
                  expected * 0x1p-32);
}

void a_batch_gives_each_integrals_own_bits(void **) {
    const Function function = parsed("a*x^2 + b", {"a", "b"});
    constexpr int64_t count = 37;
    const std::vector<double> parameters = Random(1).values<double>(2 * count);
    for (const int64_t intervals : {6, 1500}) {
        const jetsum_integrate_options options = rule_options(simpson, intervals, JETSUM_F32);
        std::vector<double> expected;
        for (int64_t row = 0; row < count; ++row) {
            expected.push_back(integral(function, 0, 3, options, &parameters[size_t(2 * row)]));
            assert_within(expected.back(), 9 * parameters[size_t(2 * row)] + 3 * parameters[size_t(2 * row + 1)], 2e-6);
        }
        for (const Placement placement : intervals == 6 ? placements() : std::vector<Placement>{in_buffer}) {
            describe_case("%s", placement.name);
            const Placed table(tested(), placement, parameters, {count, 2});
            Placed values(tested(), placement, std::vector<double>(count));
            assert_ok(
                jetsum_integrate_batch(tested(), function.get(), table.view(), 0, 3, &options, values.view(), nullptr));
            assert_same_bits(values.values<double>(), expected);
        }
    }
}

void code_is_compiled_once_for_a_text(void **) {
    const jetsum_integrate_options options = rule_options(trapezoid, 10);
    for (const double k : {1.0, 2.0}) {
        assert_within(integral(parsed("k + 0*x", {"k"}), 0, 1, options, &k), k, 1e-15);
        assert_int_equal(last_timing(tested()).compile_ms > 0, tests_gpu() && k == 1);
    }
    const double values[] = {1, 2};
    assert_within(integral(parsed("k + 0*x", {"other", "k"}), 0, 1, options, values), 2, 1e-15);
}

void a_queued_call_outlives_its_function(void **) {
    const Context stream = make_stream(tested());
    const jetsum_integrate_options options = rule_options(simpson, 100);
    jetsum_integral result = {};
    assert_ok(jetsum_integrate(stream.get(), parsed("x^2 + 1").get(), nullptr, -3, 3, &options, &result));
    assert_ok(jetsum_stream_wait(stream.get()));
    assert_within(result.value, 24, 1e-14);
}

void bad_calls_fail(void **) {
    const Function function = parsed("x^2 + 1");
    const auto status_of = [&](double to, const jetsum_integrate_options &options) {
        jetsum_integral result = {};
        return jetsum_integrate(tested(), function.get(), nullptr, 0, to, &options, &result);
    };
    assert_refused(status_of(1, rule_options(simpson, 3)), "even");
    assert_refused(status_of(1, rule_options(trapezoid, 0)), "intervals");
    assert_refused(status_of(INFINITY, rule_options(trapezoid, 2)), "finite");
    assert_refused(status_of(1e39, rule_options(trapezoid, 2, JETSUM_F32)), "finite in f32");
    assert_refused(status_of(NAN, rule_options(trapezoid, 2)), "nan");
    assert_refused(status_of(1, rule_options(9, 2)), "no rule 9");
    jetsum_integrate_options cancelled = rule_options(trapezoid, 2);
    cancelled.progress = [](void *, double) { return 1; };
    assert_fails(status_of(1, cancelled), JETSUM_ERROR_CANCELLED, "progress");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(parabola_is_right_to_the_last_place),
        cmocka_unit_test(errors_fall_at_each_rules_order),
        cmocka_unit_test(every_operation_has_its_value),
        cmocka_unit_test(bits_are_those_of_one_cpu_thread),
        cmocka_unit_test(the_ends_are_the_limits_themselves),
        cmocka_unit_test(extreme_values_are_kept),
        cmocka_unit_test(constants_after_a_spike_count),
        cmocka_unit_test(a_batch_gives_each_integrals_own_bits),
        cmocka_unit_test(code_is_compiled_once_for_a_text),
        cmocka_unit_test(a_queued_call_outlives_its_function),
        cmocka_unit_test(bad_calls_fail),
    };
    return run_kernel_suite("integrate_function", tests);
}
