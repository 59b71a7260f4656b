// axpy against the C library's fma, in every placement.
#include "tests/support/placed.hpp"
#include "tests/support/random.hpp"

#include <cmath>
#include <limits>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

template <typename T>
std::vector<T> expected_axpy(double a, const std::vector<T> &x, std::vector<T> y) {
    for (size_t index = 0; index < x.size(); ++index) {
        const T value = std::fma(T(a), x[index], y[index]);
        y[index] = std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
    }
    return y;
}

template <typename T>
void is_rounded_once_at_any_length(void ** /*state*/) {
    Random random(1);
    for (const int64_t count : {0, 1, 3, 4, 7, 1023, 1025, 40001, tests_large_sizes() ? 30000001 : 140003}) {
        describe_case("%lld elements", i64(count));
        const auto x = random.values<T>(count);
        const auto y = random.values<T>(count);
        const Placed placed_x(tested(), in_buffer, x);
        const jetsum_array y_view = view_of(y);
        Placed result(tested(), plain, std::vector<T>(x.size()));
        assert_ok(jetsum_axpy(tested(), 0.1, placed_x.view(), &y_view, result.view()));
        assert_same_bits(result.values<T>(), expected_axpy(0.1, x, y));
    }
}

template <typename T>
void takes_any_mix_of_placements(void ** /*state*/) {
    Random random(2);
    const std::vector<Placement> all = placements();
    const auto any = [&] { return all[size_t(random.below(int64_t(all.size())))]; };
    const auto x = random.values<T>(int64_t(7) * 13 * 101);
    const auto y = random.values<T>(int64_t(x.size()));
    for (const Placement &placement : all) {
        describe_case("%s", placement.name);
        Placed placed_x(tested(), any(), x, {7, 13, 101});
        Placed placed_y(tested(), placement, y, {91, 101});
        Placed result(tested(), any(), x, {101, 91});
        assert_ok(jetsum_axpy(tested(), -3, placed_x.view(), placed_y.view(), result.view()));
        assert_same_bits(result.values<T>(), expected_axpy(-3, x, y));
        assert_same_bits(placed_y.values<T>(), y);

        assert_ok(jetsum_axpy(tested(), 2, placed_x.view(), placed_y.view(), placed_y.view()));
        assert_same_bits(placed_y.values<T>(), expected_axpy(2, x, y));
    }
}

template <typename T>
void keeps_special_values(void ** /*state*/) {
    using Limits = std::numeric_limits<T>;
    const std::vector<T> special = {0,
                                    -T(0),
                                    1,
                                    Limits::denorm_min(),
                                    Limits::max(),
                                    Limits::infinity(),
                                    -Limits::infinity(),
                                    -Limits::quiet_NaN(),
                                    Limits::signaling_NaN()};
    std::vector<T> x;
    std::vector<T> y;
    for (const T value : special) {
        x.insert(x.end(), special.size(), value);
        y.insert(y.end(), special.begin(), special.end());
    }
    for (const double a : {0.0, -0.0, 3.0, double(Limits::infinity())}) {
        std::vector<T> result(x.size());
        const jetsum_array views[] = {view_of(x), view_of(y), view_of(result)};
        assert_ok(jetsum_axpy(tested(), a, &views[0], &views[1], &views[2]));
        assert_same_bits(result, expected_axpy(a, x, y));
    }
}

void writes_one_column_from_its_neighbours(void ** /*state*/) {
    f32 table[2][3] = {{1, 2, 0}, {3, 4, 0}};
    const auto column = [&](int index) { return jetsum_matrix(&table[0][index], JETSUM_F32, 2, 1, sizeof table[0]); };
    const jetsum_array views[] = {column(0), column(1), column(2)};
    assert_ok(jetsum_axpy(tested(), 10, &views[0], &views[1], &views[2]));
    assert_same_bits(std::vector<f32>{table[0][2], table[1][2], table[1][0], table[1][1]}, {12, 34, 3, 4});
}

void refuses_arrays_that_do_not_go_together(void ** /*state*/) {
    f64 memory[8] = {};
    const jetsum_array three = jetsum_vector(memory, JETSUM_F64, 3);
    const jetsum_array overlapping = jetsum_vector(memory + 1, JETSUM_F64, 3);
    const jetsum_array two = jetsum_vector(memory + 4, JETSUM_F64, 2);
    const jetsum_array singles = jetsum_vector(memory + 4, JETSUM_F32, 3);
    const jetsum_array integers = jetsum_vector(memory, JETSUM_I32, 3);
    assert_refused(jetsum_axpy(tested(), 1, &three, &two, &three), "x has 3 elements, but y has 2");
    assert_refused(jetsum_axpy(tested(), 1, &three, &three, &singles), "x is f64, but result is f32");
    assert_refused(jetsum_axpy(tested(), 1, &integers, &integers, &integers), "must be f32 or f64");
    assert_refused(jetsum_axpy(tested(), 1, &three, &three, &overlapping), "result overlaps x");
    assert_refused(jetsum_axpy(tested(), 1, &three, &three, nullptr), "result is NULL");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(is_rounded_once_at_any_length<f32>),
        cmocka_unit_test(is_rounded_once_at_any_length<f64>),
        cmocka_unit_test(takes_any_mix_of_placements<f32>),
        cmocka_unit_test(takes_any_mix_of_placements<f64>),
        cmocka_unit_test(keeps_special_values<f32>),
        cmocka_unit_test(keeps_special_values<f64>),
        cmocka_unit_test(writes_one_column_from_its_neighbours),
        cmocka_unit_test(refuses_arrays_that_do_not_go_together),
    };
    return run_kernel_suite("axpy", tests);
}
