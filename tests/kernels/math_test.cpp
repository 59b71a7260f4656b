// The functions of expressions in f32 and f64: their errors, and their bits on each back end.
#include "tests/support/formula.hpp"
#include "tests/support/math_functions.hpp"

#include <cfloat>
#include <string>

using namespace jetsum::testing;

namespace {

// On the back end under test, which must give the bits of one CPU thread.
template <typename T>
std::vector<T> values_of(const std::string &text, const std::vector<T> &a, const std::vector<T> &b,
                         const jetsum_parse_options *options = nullptr) {
    describe_case("%.300s in f%zu", text.c_str(), 8 * sizeof(T));
    const jetsum_array views[] = {view_of(a), view_of(b)};
    Formula formula(text, {{"a", &views[0]}, {"b", &views[1]}}, options);
    std::vector<T> found = mapped<T>(tested(), formula.view());
    assert_same_bits(found, mapped<T>(baseline(), formula.view()));
    return found;
}

template <typename T>
void errors_are_within_their_bounds(void **) {
    constexpr bool is_f32 = sizeof(T) == sizeof(float);
    // On armhf the reference is a double too, and the C library's own errors show.
    constexpr double slack = is_f32 || LDBL_MANT_DIG > DBL_MANT_DIG ? 0.01 : 10;
    Random random(1);
    std::vector<T> a;
    std::vector<T> b;
    fill_arguments(random, tests_large_sizes() && !tests_gpu() ? 500001 : tests_gpu() ? 5001 : 30001, a, b);
    for (const MathFunction &function : math_functions) {
        const std::vector<T> found = values_of(function.text, a, b);
        for (size_t index = 0; index < a.size(); ++index) {
            const double least_size = !is_f32 && function.least_size != nullptr ? function.least_size(a[index]) : 0;
            const double ulps = is_f32 ? ulps_between(found[index], function.quick(a[index], b[index]))
                                       : ulps_between(found[index], function.precise(a[index], b[index]), least_size);
            if (!(ulps <= (is_f32 ? function.f32_ulps : function.f64_ulps) + slack)) {
                fail_msg("%s of %a and %a is %a: %g ulp off", function.text, a[index], b[index], found[index], ulps);
            }
        }
    }
}

// As floor(log10(a)) relies on.
template <typename T>
void whole_answers_are_exact(void **) {
    const auto check = [](const char *text, const std::vector<T> &a, const std::vector<T> &b,
                          const std::vector<T> &expected) { assert_same_bits(values_of(text, a, b), expected); };
    const std::vector<T> counts = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    const std::vector<T> tens = {1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10};
    check("log10(a)", tens, tens, counts);
    check("10^a", counts, counts, tens);
    check("log2(exp2(a))", counts, counts, counts);
    check("cbrt(a^3)", counts, counts, counts);
    check("hypot(3*a, 4*a) / 5", counts, counts, counts);
    check("gamma(a + 1)", counts, counts, {1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880, 3628800});
    check("cos(a) + cosh(a) + erfc(a) + j0(a) + exp(a)", {0}, {0}, {5});
}

// The nearest that any f64, and any f32, comes to a multiple of pi / 2.
void the_hardest_angles_are_reduced(void **) {
    const double angle = std::ldexp(6381956970095103.0, 797);
    assert_within(ulps_between(values_of<double>("cos(a)", {angle}, {0})[0], cosl(angle)), 0, 1);
    const float single = std::ldexp(16367173.0F, 72);
    assert_within(ulps_between(values_of<float>("cos(a)", {single}, {0})[0], cosl(single)), 0, 2);
}

template <typename T>
void tables_of_any_length_are_interpolated(void **) {
    Random random(2);
    for (const int64_t count : {1, 2, 3, 6, 301}) {
        std::vector<double> x;
        std::vector<double> y;
        std::vector<T> at = {-INFINITY, -1e30F, 1e30F, INFINITY};
        for (int64_t index = 0; index < count; ++index) {
            x.push_back(T(double(index) + random.uniform(-0.4, 0.4)));
            y.push_back(T(random.uniform(-1, 1)));
            at.insert(at.end(), {T(x.back()), T(random.uniform(-1, double(count)))});
        }
        const jetsum_table table = {"t", count, x.data(), y.data()};
        const jetsum_parse_options options = {sizeof options, &table, 1};
        const std::vector<T> found = values_of("t(a)", at, at, &options);
        for (size_t index = 0; index < at.size(); ++index) {
            const long double held = std::clamp<double>(at[index], x.front(), x.back());
            const size_t next = size_t(std::lower_bound(x.begin(), x.end(), held) - x.begin());
            if (x[next] == held) {
                assert_same_bits(found[index], y[next]);
            } else {
                const long double share = (x[next] - held) / (x[next] - x[next - 1]);
                assert_within(found[index], y[next] + share * (y[next - 1] - y[next]),
                              4 * std::numeric_limits<T>::epsilon());
            }
        }
        assert_true(std::isnan(values_of<T>("t(a)", {NAN}, {0}, &options)[0]));
    }
}

std::string random_expression(Random &random, int depth) {
    static const char *const leaves[] = {"a", "b", "a", "b", "0.5", "3", "pi", "1e-3"};
    static const char *const forms[] = {
        "(a + b)",       "(a - b)",    "(a * b)",   "(a / b)",       "(a * b + a)",
        "(-a)",          "(a < b)",    "(a >= b)",  "(a == b or a)", "(a != b and not b)",
        "(a ^ 3)",       "(a ^ -0.5)", "min(a, b)", "max(a, b, a)",  "if(a > 0, a, b)",
        "clip(a, b, a)", "abs(a)",     "sign(a)",   "isnan(a)",      "isfinite(a)",
        "t(a)"};
    if (depth == 0) {
        return leaves[random.below(std::size(leaves))];
    }
    const std::string form = random.below(2) == 0 ? forms[random.below(std::size(forms))]
                                                  : math_functions[random.below(std::size(math_functions))].text;
    std::string text;
    for (size_t index = 0; index < form.size(); ++index) {
        const bool is_operand = (form[index] == 'a' || form[index] == 'b') &&
                                std::strchr("( -", form[index - (index > 0)]) != nullptr &&
                                std::strchr(" ,)", form[index + 1]) != nullptr;
        text += is_operand ? random_expression(random, int(random.below(depth))) : form.substr(index, 1);
    }
    return text;
}

// The long ones share their functions' code on a GPU.
template <typename T>
void random_expressions_have_the_same_bits(void **) {
    Random random(3);
    const double points[] = {-2, -0.5, 0, 1, 7};
    const jetsum_table table = {"t", 4, points, points + 1};
    const jetsum_parse_options options = {sizeof options, &table, 1};
    std::vector<T> a;
    std::vector<T> b;
    fill_arguments(random, 1501, a, b);
    for (int round = 0; round < (tests_large_sizes() ? 300 : 40); ++round) {
        std::string text = "if(a > 1e30, b, " + random_expression(random, 6) + ")";
        for (int term = 0; round % 10 == 0 && term < 30; ++term) {
            text += " + if(round(a) == " + std::to_string(term - 15) + ", " + random_expression(random, 3) + ", 0)";
        }
        values_of(text, a, b, &options);
    }
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(errors_are_within_their_bounds<float>),
        cmocka_unit_test(errors_are_within_their_bounds<double>),
        cmocka_unit_test(whole_answers_are_exact<float>),
        cmocka_unit_test(whole_answers_are_exact<double>),
        cmocka_unit_test(the_hardest_angles_are_reduced),
        cmocka_unit_test(tables_of_any_length_are_interpolated<float>),
        cmocka_unit_test(tables_of_any_length_are_interpolated<double>),
        cmocka_unit_test(random_expressions_have_the_same_bits<float>),
        cmocka_unit_test(random_expressions_have_the_same_bits<double>),
    };
    return run_kernel_suite("math", tests);
}
