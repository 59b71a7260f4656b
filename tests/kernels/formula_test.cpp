// A formula's values: types, layouts, broadcasting, queued calls and refusals.
#include "tests/support/formula.hpp"
#include "tests/support/random.hpp"

using namespace jetsum;
using namespace jetsum::testing;

namespace {

template <typename T, typename Element>
void check_conversion(Placement placement, const Shape &shape) {
    Random random(u64(count_of(shape)));
    const std::vector<Element> a = random.values<Element>(count_of(shape));
    const std::vector<f32> b = random.values<f32>(count_of(shape));
    std::vector<T> expected(a.size());
    for (size_t index = 0; index < a.size(); ++index) {
        expected[index] = (T(a[index]) - T(b[index])) * T(0.1);
    }
    const Placed placed_a(tested(), placement, a, shape);
    const Placed placed_b(tested(), in_buffer, b, shape);
    Formula formula("(a - b) * gain", {{"a", placed_a.view()}, {"b", placed_b.view()}});
    describe_case("%s %s, %d long, in %s", placement.name, jetsum_dtype_name(dtype_of<Element>()), int(a.size()),
                  jetsum_dtype_name(dtype_of<T>()));
    assert_same_bits(mapped<T>(tested(), formula.with("gain", 0.1).view(dtype_of<T>()), placement), expected);
}

void elements_of_every_type_are_converted_in_every_layout(void ** /*state*/) {
    int turn = 0;
    for (const jetsum_dtype dtype : {JETSUM_U8, JETSUM_I8, JETSUM_U16, JETSUM_I16, JETSUM_U32, JETSUM_I32, JETSUM_U64,
                                     JETSUM_I64, JETSUM_F32, JETSUM_F64}) {
        with_dtype(dtype, [&](auto zero) {
            for (const Placement placement : placements()) {
                const Shape shapes[] = {{1029}, {5, 12}, {7, 3, 5}};
                const Shape &shape = shapes[++turn / 2 % 3];
                (turn % 2 == 0 ? check_conversion<f32, decltype(zero)>
                               : check_conversion<f64, decltype(zero)>)(placement, shape);
            }
        });
    }
}

void ragged_lengths_are_neither_read_nor_written_past(void ** /*state*/) {
    for (const int64_t count : {0, 1, 2, 3, 4, 5, 1023, 1024, 1025, 1027, 2047, 2049, 3073, 40001}) {
        check_conversion<f32, u8>(in_buffer, {count});
        check_conversion<f64, i32>(plain, {count});
    }
}

// The element that NumPy would pair with element `index` of the whole.
size_t broadcast_index(int64_t index, const Shape &whole, const Shape &own) {
    int64_t found = 0;
    int64_t step = 1;
    for (size_t back = 1; back <= own.size(); ++back) {
        const int64_t length = own[own.size() - back];
        found += index % whole[whole.size() - back] % length * step;
        index /= whole[whole.size() - back];
        step *= length;
    }
    return size_t(found);
}

void arrays_broadcast_as_in_numpy(void ** /*state*/) {
    const Shape cases[][3] = {{{1}, {9000}, {9000}},
                              {{90, 1}, {100}, {90, 100}},
                              {{1, 101}, {91, 101}, {91, 101}},
                              {{3}, {50, 61, 3}, {50, 61, 3}},
                              {{2, 1, 30, 1}, {7, 1, 24}, {2, 7, 30, 24}},
                              {{1, 1}, {1}, {1, 1}},
                              {{0, 1}, {5}, {0, 5}}};
    Random random(1);
    for (const auto &[left, right, whole] : cases) {
        const std::vector<i16> a = random.values<i16>(count_of(left));
        const std::vector<f32> b = random.values<f32>(count_of(right));
        std::vector<f32> expected;
        for (int64_t index = 0; index < count_of(whole); ++index) {
            expected.push_back(f32(a[broadcast_index(index, whole, left)]) / b[broadcast_index(index, whole, right)]);
        }
        for (const Placement placement : {plain, in_buffer}) {
            describe_case("%s, %d by %d", placement.name, int(a.size()), int(b.size()));
            const Placed placed_a(tested(), placement, a, left);
            const Placed placed_b(tested(), placement, b, right);
            Formula formula("a / b", {{"a", placed_a.view()}, {"b", placed_b.view()}});
            assert_true(shape_of(*formula.view()) == whole);
            assert_same_bits(mapped<f32>(tested(), formula.view(), placement), expected);
        }
    }
}

void the_default_type_holds_every_element(void ** /*state*/) {
    const f64 element = 0;
    const auto default_for = [&](jetsum_dtype dtype) {
        const jetsum_array array = jetsum_vector(&element, dtype, 1);
        return Formula("a + 1", {{"a", &array}}).view()->dtype;
    };
    for (const jetsum_dtype dtype : {JETSUM_U8, JETSUM_I16, JETSUM_F32}) {
        assert_int_equal(default_for(dtype), JETSUM_F32);
    }
    for (const jetsum_dtype dtype : {JETSUM_I32, JETSUM_U64, JETSUM_F64}) {
        assert_int_equal(default_for(dtype), JETSUM_F64);
    }
    assert_same_bits(mapped<f64>(tested(), Formula("n / 3").with("n", 1).view()), {1.0 / 3});
}

void an_output_may_be_one_of_the_arrays(void ** /*state*/) {
    const std::vector<f32> start = Random(2).values<f32>(90 * 101);
    std::vector<f32> expected = start;
    for (f32 &value : expected) {
        value = value * value - 1;
        value = value + 2 * (value * value - 1);
    }
    for (const Placement placement : placements()) {
        describe_case("%s", placement.name);
        Placed x(tested(), placement, start, {90, 101});
        Formula formula("x * x - 1", {{"x", x.view()}});
        assert_ok(jetsum_map(tested(), formula.view(), x.view()));
        assert_ok(jetsum_axpy(tested(), 2, formula.view(), x.view(), x.view()));
        assert_same_bits(x.values<f32>(), expected);
    }
}

void any_other_overlap_is_refused(void ** /*state*/) {
    const std::vector<f32> values(100, 1);
    const jetsum_array all = view_of(values);
    const jetsum_array first = jetsum_slice(all, 0, 0, 1, 1);
    const jetsum_array early = jetsum_slice(all, 0, 0, 99, 1);
    const jetsum_array late = jetsum_slice(all, 0, 1, 100, 1);
    assert_refused(jetsum_map(tested(), Formula("2 * a", {{"a", &early}}).view(), &late), "overlap");
    assert_refused(jetsum_map(tested(), Formula("a - b", {{"a", &all}, {"b", &first}}).view(), &all), "overlap");
    assert_refused(
        jetsum_integrate_cumulative(tested(), Formula("2 * a", {{"a", &all}}).view(), nullptr, nullptr, &all),
        "overlap");
}

void a_queued_result_serves_as_a_number(void ** /*state*/) {
    const std::vector<u16> counts = Random(3).values<u16>(20001);
    f64 sum = 0;
    for (const u16 count : counts) {
        sum += count;
    }
    for (const Placement placement : {plain, in_buffer}) {
        const Context stream = make_stream(tested());
        const Placed x(tested(), placement, counts);
        const Placed total(tested(), placement, std::vector<f64>(1));
        Placed shares(tested(), placement, std::vector<f64>(counts.size()));
        const jetsum_reduce_output output = {JETSUM_REDUCE_SUM, *total.view()};
        assert_ok(jetsum_reduce_into(stream.get(), x.view(), nullptr, nullptr, &output, 1));
        assert_ok(jetsum_map(stream.get(), Formula("x / total", {{"x", x.view()}, {"total", total.view()}}).view(),
                             shares.view()));
        assert_ok(jetsum_stream_wait(stream.get()));
        std::vector<f64> expected(counts.begin(), counts.end());
        for (f64 &value : expected) {
            value /= sum;
        }
        assert_same_bits(shares.values<f64>(), expected);
    }
}

void each_queued_call_keeps_its_own_bindings(void ** /*state*/) {
    constexpr int calls = JETSUM_MAX_QUEUED_CALLS + 44;
    const Context stream = make_stream(tested());
    Placed total(tested(), in_buffer, std::vector<f64>(3));
    {
        Formula formula("total + step", {{"total", total.view()}});
        for (int call = 1; call <= calls; ++call) {
            assert_ok(jetsum_map(stream.get(), formula.with("step", call).view(), total.view()));
        }
    }
    assert_ok(jetsum_stream_wait(stream.get()));
    assert_same_bits(total.values<f64>(), std::vector<f64>(3, calls * (calls + 1) / 2.0));
}

void a_name_can_change_between_a_number_and_an_array(void ** /*state*/) {
    const std::vector<f64> values = {1, 2, 3};
    const jetsum_array array = view_of(values);
    Formula formula("a * b", {{"a", &array}, {"b", &array}});
    assert_same_bits(mapped<f64>(tested(), formula.view()), {1, 4, 9});
    assert_same_bits(mapped<f64>(tested(), formula.with("b", 5).view()), {5, 10, 15});
    assert_ok(jetsum_formula_bind(formula.get(), "b", &array));
    assert_same_bits(mapped<f64>(tested(), formula.with("a", -1).view()), {-1, -2, -3});
}

void the_most_arrays_and_names_fit_one_call(void ** /*state*/) {
    const std::vector<f64> values = {1, 2, 3, 4, 5};
    const jetsum_array array = view_of(values);
    std::string text = "n0";
    for (int name = 1; name < JETSUM_MAX_PARAMETERS; ++name) {
        text += "+n" + std::to_string(name);
    }
    Formula formula(text);
    for (int name = 0; name < JETSUM_MAX_PARAMETERS; ++name) {
        const char *word = jetsum_formula_name(formula.get(), name);
        assert_ok(name < JETSUM_MAX_FORMULA_ARRAYS ? jetsum_formula_bind(formula.get(), word, &array)
                                                   : jetsum_formula_bind_number(formula.get(), word, 1));
    }
    assert_refused(jetsum_formula_bind(formula.get(), "n200", &array), "at most 16 arrays");
    assert_same_bits(mapped<f64>(tested(), formula.view()), {256, 272, 288, 304, 320});
    jetsum_number dot = {};
    assert_ok(jetsum_dot(tested(), formula.view(), formula.view(), nullptr, &dot));
    assert_same_bits(dot.value, 256 * 256 + 272 * 272 + 288 * 288 + 304 * 304 + 320 * 320);
}

void mistakes_are_named(void ** /*state*/) {
    const std::vector<f32> values(12);
    const jetsum_array wide = jetsum_matrix(values.data(), JETSUM_F32, 3, 4, 0);
    const jetsum_array three = jetsum_vector(values.data(), JETSUM_F32, 3);
    std::vector<f32> room(3);
    const jetsum_array result = view_of(room);
    jetsum_array view = {};
    jetsum_formula *none = nullptr;
    assert_refused(jetsum_formula_parse("a + * b", nullptr, &none), "column 5");

    Formula formula("volts * amps", {{"volts", &wide}});
    assert_refused(jetsum_formula_view(formula.get(), 0, &view), "column 9: unknown name \"amps\"");
    assert_refused(jetsum_formula_bind(formula.get(), "Amps", &three), "no name \"Amps\"");
    assert_ok(jetsum_formula_bind(formula.get(), "amps", &three));
    assert_refused(jetsum_formula_view(formula.get(), 0, &view), "volts is 3 x 4, but amps is 3");
    assert_ok(jetsum_formula_bind(formula.get(), "volts", &three));
    assert_refused(jetsum_formula_view(formula.get(), JETSUM_I32, &view), "f32 or f64");

    view = *formula.view();
    assert_refused(jetsum_formula_bind(formula.get(), "amps", &view), "formula");
    assert_refused(jetsum_map(tested(), &result, &view), "formula");
    assert_refused(jetsum_map(tested(), formula.view(JETSUM_F64), &result), "f64");
    const jetsum_array part = jetsum_slice(view, 0, 1, 3, 1);
    jetsum_number sum = {};
    assert_refused(jetsum_reduce(tested(), JETSUM_REDUCE_SUM, &part, nullptr, &sum), "");
    assert_ok(jetsum_formula_bind(formula.get(), "volts", &wide));
    assert_refused(jetsum_map(tested(), &view, &result), "volts is 3 x 4");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(elements_of_every_type_are_converted_in_every_layout),
        cmocka_unit_test(ragged_lengths_are_neither_read_nor_written_past),
        cmocka_unit_test(arrays_broadcast_as_in_numpy),
        cmocka_unit_test(the_default_type_holds_every_element),
        cmocka_unit_test(an_output_may_be_one_of_the_arrays),
        cmocka_unit_test(any_other_overlap_is_refused),
        cmocka_unit_test(a_queued_result_serves_as_a_number),
        cmocka_unit_test(each_queued_call_keeps_its_own_bindings),
        cmocka_unit_test(a_name_can_change_between_a_number_and_an_array),
        cmocka_unit_test(the_most_arrays_and_names_fit_one_call),
        cmocka_unit_test(mistakes_are_named),
    };
    return run_kernel_suite("formulas", tests);
}
