// Parsing and evaluating expressions.
#include "tests/support/function.hpp"

#include <cmath>
#include <string>

using namespace jetsum::testing;

namespace {

double value_of(const char *text, double x) {
    const double parameters[] = {3, 5, 7};
    assert_ok(jetsum_function_evaluate(parsed(text, {"k", "E", "rate_2"}).get(), parameters, &x, &x, 1));
    return x;
}

jetsum_status status_of(const std::string &text, const std::vector<const char *> &names = {}) {
    jetsum_function *function = nullptr;
    const jetsum_status status = jetsum_function_parse(text.c_str(), names.data(), int32_t(names.size()), &function);
    jetsum_function_destroy(function);
    return status;
}

void the_grammar_is_as_documented(void **) {
    const std::pair<const char *, double> at_two[] = {{"-x^2", -4},
                                                      {"x^3^2", 512},
                                                      {"x**-1", 0.5},
                                                      {"2^-x^2", 0.0625},
                                                      {"1-x-3", -4},
                                                      {"12/x/3", 2},
                                                      {"1+x*3", 7},
                                                      {"--x + +x", 4},
                                                      {"x*-k", -6},
                                                      {"1 + 1 == x", 1},
                                                      {"x != 2", 0},
                                                      {"(x<2) + 2*(x<=2) + 4*(x>1) + 8*(x>=3)", 6},
                                                      {"1.5e1 + .5 + 2. + 1E-1*10 + 010", 28.5},
                                                      {"min(k, 9, x) + max(x, k)", 5},
                                                      {"pow(x, k)", 8},
                                                      {"x^7", 128},
                                                      {"x^9", 512},
                                                      {"x^0", 1},
                                                      {"(2*x)^-0.5", 0.5},
                                                      {"(-x)^3", -8},
                                                      {"ABS(-X) + K", 5},
                                                      {"E + rate_2", 12},
                                                      {"e", M_E},
                                                      {"Pi", M_PI},
                                                      {"e^x", std::exp(2.0)},
                                                      {"floor(-x/k)", -1},
                                                      {" x\t+\n1 ", 3},
                                                      {"(x+1)^2*(x+2)^3 - (x+3)^5/(x+k)", -49}};
    for (const auto &row : at_two) {
        assert_same_bits(value_of(row.first, 2), row.second);
    }
    assert_true(std::isnan(value_of("min(1, sqrt(x))", -1)));
    assert_true(std::isnan(value_of("max(sqrt(x), 1)", -1)));
}

void an_error_gives_its_column(void **) {
    const std::pair<const char *, const char *> failures[] = {{"", "column 1: expected a number"},
                                                              {"x +", "column 4: expected a number"},
                                                              {"2x", "column 2: expected an operator"},
                                                              {"(x", "column 3: expected an operator or \")\""},
                                                              {"x)", "column 2"},
                                                              {"1 + sine(x)", "column 5: unknown function \"sine\""},
                                                              {"x*y", "column 3: unknown name \"y\""},
                                                              {"sin x", "needs its argument in brackets"},
                                                              {"sin(x, 1)", "one argument, not 2"},
                                                              {"pow(x)", "two arguments, not 1"},
                                                              {"0 < x < 1", "column 7: comparisons do not chain"},
                                                              {"if(x, 1)", "three arguments, not 2"},
                                                              {"clip(x, 1, 2, 3)", "three arguments, not 4"},
                                                              {"x and", "column 6: expected a number"},
                                                              {"x android", "column 3: expected an operator"},
                                                              {"1 + not x", "column 5: \"not\" needs brackets"},
                                                              {"1e999", "too large"},
                                                              {"x = 1", "column 3"},
                                                              {"x\xc2\xb2", "column 2"},
                                                              {"1,5", "column 2"}};
    for (const auto &row : failures) {
        describe_case("%s", row.first);
        assert_refused(status_of(row.first), row.second);
    }
    assert_refused(status_of("x", {"x"}), "taken");
    assert_refused(status_of("x", {"a", "a"}), "taken");
    assert_refused(status_of("x", {"2a"}), "parameter 0");
}

void length_and_depth_are_limited(void **) {
    const auto nested = [](size_t depth) { return std::string(depth, '(') + "x" + std::string(depth, ')'); };
    assert_ok(status_of(nested(JETSUM_MAX_EXPRESSION_DEPTH)));
    assert_refused(status_of(nested(JETSUM_MAX_EXPRESSION_DEPTH + 1)), "nested");
    assert_refused(status_of(std::string(9000, '-') + "x"), "nested");
    std::string longest = " x";
    while (longest.size() < JETSUM_MAX_EXPRESSION_LENGTH) {
        longest += "+x";
    }
    assert_same_bits(value_of(longest.c_str(), 2), JETSUM_MAX_EXPRESSION_LENGTH);
    assert_refused(status_of(longest + " "), "longer");
}

void blocks_of_any_length_agree_with_c(void **) {
    const Function function = parsed("sin(x)^2 / (1 + x) - abs(x - 9)*x");
    for (const size_t count : {1, 7, 256, 777}) {
        std::vector<double> x;
        std::vector<double> expected;
        for (size_t index = 0; index < count; ++index) {
            const double at = double(index) / 3;
            x.push_back(at);
            expected.push_back(value_of("sin(x)", at) * value_of("sin(x)", at) / (1 + at) - std::abs(at - 9) * at);
        }
        assert_ok(jetsum_function_evaluate(function.get(), nullptr, x.data(), x.data(), int64_t(count)));
        assert_same_bits(x, expected);
    }
    assert_true(jetsum_function_uses_x(function.get()));
    assert_false(jetsum_function_uses_x(parsed("2*pi").get()));
}

void logic_and_choices_are_as_documented(void **) {
    const std::pair<const char *, double> at_two[] = {
        {"x > 1 or x < 0 and x > 5", 1},
        {"not x > 5 and x < 1", 0},
        {"NOT x == 3", 1},
        {"not not x", 1},
        {"not(x) Or 0", 0},
        {"x and sqrt(-x)", 1},
        {"1 + (0 or x)", 2},
        {"if(x - 2, sqrt(-x), k)", 3},
        {"if(x > 1 and k, 4, 1/0)", 4},
        {"if(1, 2, 3) + if(0, 20, x)", 4},
        {"clip(x, k, 9) + 10*clip(x, 0, 1) + 100*clip(x, 1, k)", 213},
        {"clip(x, 5, 4)", 4},
        {"min(9, 8, x, 7) + max(1, 2, 3, 0)", 5},
        {"sign(-x) + 4*sign(x) + sign(x - 2)", 3},
        {"round(x + 0.5) + 10*round(x + 1.5) + 100*ceil(x/k)", 142},
        {"mod(-x, k) + 10*mod(x, -k)", -9},
        {"isnan(log(-x)) + 2*isnan(x/0) + 4*isfinite(x/0) + 8*isfinite(x)", 9},
        {"ln(x) == log(x)", 1},
        {"(cos(x) == cos(2)) + (exp(x + 1) == exp(k))", 2}};
    for (const auto &row : at_two) {
        assert_same_bits(value_of(row.first, 2), row.second);
    }
    assert_true(std::isnan(value_of("clip(x, 0, 1)", NAN)));
    assert_true(std::isnan(value_of("sign(x)", NAN)));
}

void a_parameter_may_have_any_newer_name(void **) {
    const double parameters[] = {1, 2, 3, 4, 5, 6};
    const std::pair<const char *, double> rows[] = {
        {"gamma(gamma) * sign", 36}, {"not - 1", 2}, {"Not*and+or", 5}, {"and and or or x", 1}, {"if(if, if, 0)", 5}};
    for (const auto &row : rows) {
        const Function function = parsed(row.first, {"and", "or", "not", "Gamma", "if", "sign"});
        double value = 0;
        assert_ok(jetsum_function_evaluate(function.get(), parameters, &value, &value, 1));
        assert_same_bits(value, row.second);
    }
}

jetsum_status parse_with(const char *text, const std::vector<jetsum_table> &tables, double *at = nullptr) {
    const jetsum_parse_options options = {sizeof options, tables.data(), int32_t(tables.size())};
    jetsum_function *function = nullptr;
    jetsum_status status = jetsum_function_parse_with_options(text, nullptr, 0, &options, &function);
    if (at != nullptr && status == JETSUM_OK) {
        status = jetsum_function_evaluate(function, nullptr, at, at, 1);
    }
    jetsum_function_destroy(function);
    return status;
}

void tables_are_named_and_checked(void **) {
    const double rising[] = {0, 4, 8};
    const double flat[] = {1, 5, 5};
    const double broken[] = {0, NAN, 2};
    double value = 1;
    assert_ok(
        parse_with("gamma(x) + 10*QE(x) + 100*qe(9)", {{"gamma", 2, rising, flat}, {"qe", 3, rising, rising}}, &value));
    assert_same_bits(value, 812);

    assert_refused(parse_with("t(x)", {{"t", 3, flat, rising}}),
                   "table \"t\": x must be increasing, but x[2] is 5 after 5");
    assert_refused(parse_with("t(x)", {{"t", 3, rising, broken}}), "y[1] is nan");
    assert_refused(parse_with("t(x)", {{"t", 3, broken, rising}}), "x[1] is nan");
    assert_refused(parse_with("t(x)", {{"t", 0, rising, flat}}), "0 points");
    assert_refused(parse_with("t(x)", {{"t", JETSUM_MAX_TABLE_POINTS + 1, rising, flat}}), "65536");
    assert_refused(parse_with("t(x)", {{"t", 2, nullptr, flat}}), "a table's x");
    assert_refused(parse_with("x", {{"2t", 2, rising, flat}}), "table 0");
    assert_refused(parse_with("x", {{"t", 2, rising, flat}, {"t", 2, rising, flat}}), "two tables");
    assert_refused(parse_with("1 + t(x, 1)", {{"t", 2, rising, flat}}), "column 5: \"t\" takes one argument");
    assert_refused(parse_with("t", {{"t", 2, rising, flat}}), "needs its argument");
    assert_refused(parse_with("u(x)", {{"t", 2, rising, flat}}), "there are t ");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_grammar_is_as_documented),        cmocka_unit_test(an_error_gives_its_column),
        cmocka_unit_test(length_and_depth_are_limited),        cmocka_unit_test(blocks_of_any_length_agree_with_c),
        cmocka_unit_test(logic_and_choices_are_as_documented), cmocka_unit_test(a_parameter_may_have_any_newer_name),
        cmocka_unit_test(tables_are_named_and_checked),
    };
    return cmocka_run_group_tests_name("expression", tests, nullptr, nullptr);
}
