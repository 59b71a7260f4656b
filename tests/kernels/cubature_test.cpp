// Integrals over several variables: their kernels, batches and states. cubature_traps_test has the hard integrands.
#include "tests/support/cubature.hpp"

#include <algorithm>
#include <cmath>

using namespace jetsum::testing;

namespace {

constexpr jetsum_rule adaptive = JETSUM_RULE_ADAPTIVE;
constexpr jetsum_rule qmc = JETSUM_RULE_QMC;

void assert_same_integral(const jetsum_integral &found, const jetsum_integral &expected, Place place = Place::here()) {
    assert_same_bits(found.value, expected.value, place);
    assert_same_bits(found.error, expected.error, place);
    assert_within(found.evaluations, expected.evaluations, 0, place);
}

// It must have the bits of one CPU thread.
jetsum_integral integral(const Cubature &cubature, const jetsum_cubature_options &options,
                         const double *parameters = nullptr) {
    jetsum_integral found = {};
    jetsum_integral expected = {};
    assert_ok(jetsum_cubature_integrate(tested(), cubature.get(), parameters, &options, &found));
    assert_int_equal(last_timing(tested()).launches > 0, tests_gpu());
    assert_ok(jetsum_cubature_integrate(baseline(), cubature.get(), parameters, &options, &expected));
    assert_same_integral(found, expected);
    return found;
}

jetsum_cubature_options with_points(int64_t count, jetsum_dtype dtype = 0) {
    jetsum_cubature_options options = cubature_options(qmc);
    options.evaluations = count;
    options.dtype = dtype;
    return options;
}

// No two axes are alike, so none can be taken for another.
Cubature lopsided(size_t count) {
    return parsed_over(terms("(1 + (# + 1)*@)", count, "*"), cube(count));
}

double lopsided_integral(size_t count) {
    return count == 0 ? 1 : (1 + 0.5 * double(count)) * lopsided_integral(count - 1);
}

void the_adaptive_rule_takes_any_number_of_variables(void **) {
    const bool is_quick = tests_large_sizes() || !tests_gpu();
    for (const size_t count : {1, 2, 3, 4, 5, 7, 9}) {
        if (count <= 5 || is_quick) {
            const jetsum_integral found = integral(lopsided(count), cubature_options(adaptive));
            assert_within(found.value / lopsided_integral(count), 1, 1e-13);
        }
    }
}

// Some regions are split, and others given more nodes.
void regions_are_refined_to_the_tolerance(void **) {
    const Cubature peak = parsed_over("1/((1e-4 + (x - 0.3)^2) * (0.1 + y^2))", cube(2));
    const double expected = 100 * (std::atan(70.0) + std::atan(30.0)) * std::sqrt(10.0) * std::atan(std::sqrt(10.0));
    int64_t fewer = 0;
    for (const double tolerance : {1e-3, 1e-7, 1e-12}) {
        const jetsum_integral found = integral(peak, cubature_options(adaptive, tolerance));
        assert_within(found.value, expected, found.error);
        assert_within(found.error, 0, tolerance * found.value);
        assert_true(found.evaluations > fewer);
        fewer = found.evaluations;
    }
}

void limits_may_move_and_be_infinite(void **) {
    const Cubature wedge = parsed_over("x/(1 + y)^3", {{"x", "2", "0"}, {"y", "x", "inf"}});
    const double expected = (2.0 / 3 - std::log(3.0)) / 2;
    assert_within(integral(wedge, cubature_options(adaptive)).value, expected, 1e-6 * -expected);
    for (const jetsum_dtype dtype : {JETSUM_F32, JETSUM_F64}) {
        const jetsum_integral found = integral(wedge, with_points(8192, dtype));
        assert_within(found.value, expected, found.error);
        assert_within(found.error, 0, 0.01 * -expected);
    }
}

// A tail that moves adds a parameter of its own.
void there_may_be_the_most_parameters(void **) {
    std::vector<std::string> words;
    while (words.size() < JETSUM_MAX_PARAMETERS) {
        words.push_back("p" + std::to_string(words.size()));
    }
    std::vector<const char *> names;
    std::transform(words.begin(), words.end(), std::back_inserter(names),
                   [](const std::string &word) { return word.c_str(); });
    std::vector<double> parameters(words.size());
    parameters.back() = 3;
    const Cubature cubature = parsed_over(words.back() + "/y^2", {{"x", "1", "2"}, {"y", "x", "inf"}}, names);
    assert_within(integral(cubature, cubature_options(), parameters.data()).value, 3 * M_LN2, 2e-6);
}

void sampling_takes_exactly_the_points_asked_for(void **) {
    std::vector<int64_t> sizes = {16, 17, 527, 4096, 9001};
    if (tests_large_sizes()) {
        sizes.insert(sizes.end(), {1 << 22, 20000003});
    }
    for (const jetsum_dtype dtype : {JETSUM_F32, JETSUM_F64}) {
        for (const int64_t size : sizes) {
            const jetsum_integral volume = integral(parsed_over("3", cube(2, "-1", "3")), with_points(size, dtype));
            assert_within(volume.value, 48, 0);
            assert_int_equal(volume.evaluations, size);
        }
        for (const size_t count : {1, 4, 5, 16}) {
            const jetsum_integral found = integral(lopsided(count), with_points(sizes.back(), dtype));
            assert_within(found.value, lopsided_integral(count), found.error);
            assert_within(found.error, 0, (count < 16 ? 0.02 : 0.5) * found.value);
        }
    }
}

void a_seed_gives_other_points(void **) {
    jetsum_cubature_options options = with_points(1024);
    const double first = integral(lopsided(3), options).value;
    options.seed = 1;
    const jetsum_integral second = integral(lopsided(3), options);
    assert_true(second.value != first);
    assert_within(second.value, lopsided_integral(3), second.error);
}

// Far out, both parts of the quotient overflow. The CPU does those points again.
void points_without_a_value_are_mended_or_named(void **) {
    const Cubature logistic = parsed_over("y*exp(x)/(1 + exp(x))^2", {{"x", "0", "2000"}, {"y", "0", "1"}});
    assert_within(integral(logistic, cubature_options(adaptive)).value, 0.25, 1e-6);
    assert_within(integral(logistic, with_points(4096, JETSUM_F32)).value, 0.25, 0.02);
    for (const jetsum_cubature_options &options : {cubature_options(adaptive), with_points(4096)}) {
        jetsum_integral found = {};
        assert_fails(
            jetsum_cubature_integrate(tested(), parsed_over("sqrt(y - x)", cube(2)).get(), nullptr, &options, &found),
            JETSUM_ERROR_NOT_CONVERGED, "is nan at x = ");
    }
}

// No double holds exp(x) or exp(-x) here, yet each formula is a constant.
void functions_take_numbers_beyond_the_range_of_doubles(void **) {
    const std::pair<const char *, double> cases[] = {{"log(1 + exp(-x)) * exp(x)", 1},
                                                     {"expm1(exp(-x)) * exp(x)", 1},
                                                     {"sin(-exp(-x)) * exp(x)", -1},
                                                     {"tan(exp(-x)) * exp(x)", 1},
                                                     {"asin(exp(-x)) * exp(x)", 1},
                                                     {"atan(exp(-x)) * exp(x)", 1},
                                                     {"sinh(exp(-x)) * exp(x)", 1},
                                                     {"tanh(exp(-x)) * exp(x)", 1},
                                                     {"asinh(exp(-x)) * exp(x)", 1},
                                                     {"atanh(exp(-x)) * exp(x)", 1},
                                                     {"erf(exp(-x)) * exp(x)", M_2_SQRTPI},
                                                     {"j1(exp(-x)) * exp(x)", 0.5},
                                                     {"exp(x) / gamma(exp(-x))", 1},
                                                     {"cbrt(-exp(-3*x)) * exp(x)", -1},
                                                     {"max(exp(-x), 0) * exp(x)", 1},
                                                     {"min(0, -exp(-x)) * exp(x)", -1},
                                                     {"clip(exp(-x), 0, 1) * exp(x)", 1},
                                                     {"exp(x) / hypot(1, exp(x))", 1},
                                                     {"hypot(0, exp(-x)) * exp(x)", 1},
                                                     {"atan2(2, exp(x)) * exp(x)", 2},
                                                     {"atan2(exp(x), -exp(x)) * exp(x) * exp(-x)", 0.75 * M_PI},
                                                     {"asinh(-exp(x)) / (x + log(2))", -1},
                                                     {"acosh(exp(x)) / (x + log(2))", 1}};
    const jetsum_cubature_options options = with_points(256);
    for (const auto &[text, expected] : cases) {
        describe_case("%s", text);
        jetsum_integral found = {};
        assert_ok(jetsum_cubature_integrate(baseline(), parsed_over(text, {{"x", "800", "801"}}).get(), nullptr,
                                            &options, &found));
        assert_within(found.value, expected, 1e-11);
    }
}

Cubature triangles() {
    return parsed_over("1/(k + x + y)^2", {{"x", "0", "top"}, {"y", "0", "top - x"}}, {"k", "top"});
}

std::vector<double> triangles_parameters(size_t count) {
    std::vector<double> rows;
    for (size_t index = 0; index < count; ++index) {
        rows.insert(rows.end(), {1 / (1 + double(index % 7)), 1 + double(index) / 16});
    }
    return rows;
}

// There are more integrals than are worked on at once.
void a_batch_gives_each_integrals_own_bits(void **) {
    constexpr size_t count = 37;
    const std::vector<double> rows = triangles_parameters(count);
    const Cubature cubature = triangles();
    for (const jetsum_cubature_options &options : {cubature_options(), with_points(512, JETSUM_F32)}) {
        std::vector<jetsum_integral> found(count);
        assert_ok(
            jetsum_cubature_integrate_batch(tested(), cubature.get(), rows.data(), count, &options, found.data()));
        for (size_t index = 0; index < count; ++index) {
            const double ratio = rows[2 * index + 1] / rows[2 * index];
            assert_within(found[index].value, std::log1p(ratio) - ratio / (1 + ratio), 2 * found[index].error);
            jetsum_integral alone = {};
            assert_ok(jetsum_cubature_integrate(baseline(), cubature.get(), &rows[2 * index], &options, &alone));
            assert_same_integral(found[index], alone);
        }
    }
}

void a_batch_names_its_first_failure_and_writes_all(void **) {
    const double limits[] = {1, NAN, 2, NAN};
    jetsum_integral found[4] = {};
    const Cubature cubature = parsed_over("x*y", {{"x", "0", "k"}, {"y", "0", "1"}}, {"k"});
    assert_fails(jetsum_cubature_integrate_batch(tested(), cubature.get(), limits, 4, nullptr, found),
                 JETSUM_ERROR_NOT_CONVERGED, "2 of 4 integrals did not converge, the first at index 1");
    assert_within(found[2].value, 1, 1e-14);
    assert_true(std::isnan(found[3].value));
}

// It is stopped at every chance, and goes on by turns on the two back ends, from a copy of its state.
void a_stopped_call_goes_on_to_the_same_bits(void **) {
    constexpr size_t count = 34;
    const std::vector<double> rows = triangles_parameters(count);
    const Cubature cubature = triangles();
    for (jetsum_cubature_options options : {cubature_options(), with_points(512)}) {
        std::vector<jetsum_integral> expected(count);
        std::vector<jetsum_integral> found(count);
        assert_ok(
            jetsum_cubature_integrate_batch(baseline(), cubature.get(), rows.data(), count, &options, expected.data()));
        assert_ok(jetsum_cubature_state_bytes(cubature.get(), count, &options, &options.state_bytes));
        std::vector<double> state(size_t(options.state_bytes / sizeof(double) + 1));
        double done = 0;
        options.user_data = &done;
        options.progress = [](void *so_far, double fraction) {
            assert_true(fraction >= *static_cast<double *>(so_far) && fraction <= 1);
            *static_cast<double *>(so_far) = fraction;
            return 1;
        };
        int calls = 0;
        for (jetsum_status status = JETSUM_ERROR_CANCELLED; status != JETSUM_OK; ++calls) {
            assert_true(status == JETSUM_ERROR_CANCELLED && calls < 100);
            state = std::vector<double>(state);
            options.state = state.data();
            status = jetsum_cubature_integrate_batch(calls % 2 == 0 ? tested() : baseline(), cubature.get(),
                                                     rows.data(), count, &options, found.data());
        }
        assert_true(calls > 2);
        for (size_t index = 0; index < count; ++index) {
            assert_same_integral(found[index], expected[index]);
        }
    }
}

void another_calls_state_is_started_afresh(void **) {
    const Cubature cubature = triangles();
    const std::vector<double> rows = triangles_parameters(8);
    jetsum_cubature_options options = with_points(512);
    const jetsum_integral expected = integral(cubature, options, &rows[14]);
    assert_ok(jetsum_cubature_state_bytes(cubature.get(), 1, &options, &options.state_bytes));
    std::vector<double> state(size_t(options.state_bytes / sizeof(double) + 1));
    options.state = state.data();
    options.progress = [](void *, double) { return 1; };
    jetsum_integral found = {};
    assert_fails(jetsum_cubature_integrate(tested(), cubature.get(), rows.data(), &options, &found),
                 JETSUM_ERROR_CANCELLED, "progress");
    options.progress = nullptr;
    assert_same_integral(integral(cubature, options, &rows[14]), expected);
    --options.state_bytes;
    assert_refused(jetsum_cubature_integrate(tested(), cubature.get(), rows.data(), &options, &found), "state has");
}

// k x y^2. It cancels the call if k is 0.
int32_t product(void * /*user_data*/, const double *parameters, const double *x, double *values, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
        values[index] = parameters[0] * x[index] * x[count + index] * x[count + index];
    }
    return parameters[0] == 0;
}

void a_callback_runs_on_the_cpu(void **) {
    const Variables over = {{"x", "0", "k"}, {"y", "0", "x"}};
    const char *name = "k";
    const jetsum_callback_options wrapping = {sizeof wrapping, 1, 1};
    jetsum_cubature *made = nullptr;
    assert_ok(jetsum_cubature_wrap(product, nullptr, over.data(), 2, &name, &wrapping, &made));
    const Cubature cubature(made, jetsum_cubature_destroy);
    const double parameters[] = {2, 0};
    jetsum_integral found = {};
    for (const jetsum_cubature_options &options : {cubature_options(), cubature_options(qmc, 1e-4)}) {
        assert_ok(jetsum_cubature_integrate(tested(), made, parameters, &options, &found));
        assert_within(found.value, 64.0 / 15, found.error);
        assert_int_equal(last_timing(tested()).cpu_calls, 1);
    }
    assert_ok(jetsum_cubature_wrap(product, nullptr, cube(2).data(), 2, &name, &wrapping, &made));
    const Cubature square(made, jetsum_cubature_destroy);
    assert_fails(jetsum_cubature_integrate(tested(), made, parameters + 1, nullptr, &found), JETSUM_ERROR_CANCELLED,
                 "callback");
}

void bad_calls_fail(void **) {
    const auto parse_status = [](const char *text, const Variables &over) {
        jetsum_cubature *made = nullptr;
        return jetsum_cubature_parse(text, over.data(), int32_t(over.size()), nullptr, 0, nullptr, &made);
    };
    assert_refused(parse_status("1", {}), "1 to 16 variables");
    assert_refused(parse_status("1", Variables(17, {"x", "0", "1"})), "1 to 16 variables");
    assert_refused(parse_status("1", {{"x", "0", "y"}, {"y", "0", "1"}}), "a limit of x uses y");
    assert_refused(parse_status("1", {{"x", "0", "1"}, {"x", "0", "1"}}), "x");
    assert_refused(parse_status("x*q", cube(2)), "unknown name");
    assert_refused(parse_status(nullptr, cube(2)), "text");
    assert_refused(parse_status("1", {{nullptr, "0", "1"}}), "name");
    assert_refused(parse_status("1", {{"x", "0", nullptr}}), "limit of x");

    const auto status_of = [](const jetsum_cubature_options &options) {
        jetsum_integral found = {};
        return jetsum_cubature_integrate(tested(), lopsided(2).get(), nullptr, &options, &found);
    };
    assert_refused(status_of(cubature_options(JETSUM_RULE_SIMPSON)), "not rule 3");
    assert_refused(status_of(cubature_options(0, NAN)), "tolerance");
    assert_refused(status_of(with_points(15)), "16 to 2^36");
    assert_refused(status_of(with_points(16, JETSUM_I32)), "f32 or f64");
    jetsum_cubature_options too_few = with_points(64);
    too_few.relative_tolerance = 1e-9;
    assert_fails(status_of(too_few), JETSUM_ERROR_NOT_CONVERGED, "too few");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_adaptive_rule_takes_any_number_of_variables),
        cmocka_unit_test(regions_are_refined_to_the_tolerance),
        cmocka_unit_test(limits_may_move_and_be_infinite),
        cmocka_unit_test(there_may_be_the_most_parameters),
        cmocka_unit_test(sampling_takes_exactly_the_points_asked_for),
        cmocka_unit_test(a_seed_gives_other_points),
        cmocka_unit_test(points_without_a_value_are_mended_or_named),
        cmocka_unit_test(functions_take_numbers_beyond_the_range_of_doubles),
        cmocka_unit_test(a_batch_gives_each_integrals_own_bits),
        cmocka_unit_test(a_batch_names_its_first_failure_and_writes_all),
        cmocka_unit_test(a_stopped_call_goes_on_to_the_same_bits),
        cmocka_unit_test(another_calls_state_is_started_afresh),
        cmocka_unit_test(a_callback_runs_on_the_cpu),
        cmocka_unit_test(bad_calls_fail),
    };
    return run_kernel_suite("cubature", tests);
}
