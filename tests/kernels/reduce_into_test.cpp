// Results in arrays have the bits of those on the host, which reduce_accuracy_test holds to an exact reference.
#include "tests/kernels/reduce_calls.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

using Ops = std::vector<jetsum_reduce_op>;

Ops all_ops() {
    return {JETSUM_REDUCE_SUM,    JETSUM_REDUCE_MIN,  JETSUM_REDUCE_MAX,      JETSUM_REDUCE_ARGMIN,
            JETSUM_REDUCE_ARGMAX, JETSUM_REDUCE_MEAN, JETSUM_REDUCE_VARIANCE, JETSUM_REDUCE_STD,
            JETSUM_REDUCE_NORM,   JETSUM_REDUCE_DOT,  JETSUM_REDUCE_COUNT};
}

template <typename Result>
jetsum_status try_into(const Ops &ops, const jetsum_array &x, const jetsum_array &y, std::vector<Result> &results,
                       const jetsum_reduce_options &options = options_with(false), Placement placement = plain) {
    Placed placed(tested(), placement, std::vector<Result>(ops.size(), 77));
    std::vector<jetsum_reduce_output> outputs;
    for (size_t index = 0; index < ops.size(); ++index) {
        outputs.push_back({ops[index], jetsum_slice(*placed.view(), 0, int64_t(index), int64_t(index) + 1, 1)});
    }
    const bool has_dot = std::count(ops.begin(), ops.end(), JETSUM_REDUCE_DOT) > 0;
    const jetsum_status status =
        jetsum_reduce_into(tested(), &x, has_dot ? &y : nullptr, &options, outputs.data(), int32_t(ops.size()));
    results = placed.values<Result>();
    return status;
}

template <typename Result = f64>
std::vector<Result> into(const Ops &ops, const jetsum_array &x, const jetsum_array &y,
                         const jetsum_reduce_options &options = options_with(false), Placement placement = plain) {
    std::vector<Result> results;
    assert_ok(try_into(ops, x, y, results, options, placement));
    return results;
}

std::vector<f64> on_host(const Ops &ops, const jetsum_array &x, const jetsum_array &y, bool skip_nan = false) {
    std::vector<f64> values;
    for (const jetsum_reduce_op op : ops) {
        values.push_back(reduce(baseline(), op, x, y, skip_nan).value);
    }
    return values;
}

// Alone, each op has the cheapest pass; together, most share one.
template <typename T>
void check_every_op(const std::vector<T> &x, const std::vector<T> &y, bool skip_nan = false) {
    const Placed placed_x(tested(), in_buffer, x);
    const Placed placed_y(tested(), in_buffer, y);
    for (const Ops &ops :
         {all_ops(), Ops{JETSUM_REDUCE_MEAN, JETSUM_REDUCE_SUM, JETSUM_REDUCE_COUNT}, Ops{JETSUM_REDUCE_MAX}}) {
        assert_same_bits(into(ops, *placed_x.view(), *placed_y.view(), options_with(skip_nan)),
                         on_host(ops, view_of(x), view_of(y), skip_nan));
    }
}

void every_type_and_op_has_the_hosts_bits(void ** /*state*/) {
    for (jetsum_dtype dtype = JETSUM_U8; dtype <= JETSUM_F64; ++dtype) {
        with_dtype(dtype, [](auto zero) {
            using T = decltype(zero);
            Random random(sizeof(T));
            for (const int64_t count : {int64_t(1), 1 + random.below(leaf<T>), leaf<T>, 6 * leaf<T> + 5}) {
                describe_case("%s, %lld", jetsum_dtype_name(dtype_of<T>()), i64(count));
                std::vector<T> x = random.values<T>(count, -3, 5);
                for (T &value : x) {
                    value = T(sizeof(T) == 8 && !Traits<T>::is_float ? value / T(1 << 20) : value); // so that sums fit
                }
                check_every_op(x, random.values<T>(count));
            }
        });
    }
}

// Each takes a leaf through its slow passes.
template <typename T>
void check_unusual_floats() {
    using Limits = std::numeric_limits<T>;
    Random random(3);
    for (const int64_t count : {int64_t(700), leaf<T> + 700}) {
        for (const double scale :
             {double(Limits::max()) / 4, double(Limits::min()) * 16, double(Limits::denorm_min()) * 99}) {
            describe_case("%lld of about %g", i64(count), scale);
            check_every_op(random.values<T>(count, 0, scale), random.values<T>(count, -scale, scale));
        }
        std::vector<T> x = random.values<T>(count, 1000, 1000.01);
        x[0] = 1e6; // a poor pivot
        check_every_op(x, x);
        x[5] = x[699] = Limits::quiet_NaN();
        check_every_op(x, x, false);
        check_every_op(x, x, true);
        x[9] = Limits::infinity();
        check_every_op(x, x, true);
    }
}

void unusual_floats_have_the_hosts_bits(void ** /*state*/) {
    check_unusual_floats<f32>();
    check_unusual_floats<f64>();
}

void any_placement_of_input_and_output_will_do(void ** /*state*/) {
    const std::vector<f32> x = Random(4).values<f32>(3003);
    const std::vector<f64> expected = on_host(all_ops(), view_of(x), view_of(x));
    for (const Placement &placement : placements()) {
        describe_case("%s", placement.name);
        const Placed placed(tested(), placement, x, {3, 1001});
        assert_same_bits(into(all_ops(), *placed.view(), *placed.view(), options_with(false), placement), expected);
        assert_same_bits(into<f32>(all_ops(), *placed.view(), *placed.view(), options_with(false), placement),
                         std::vector<f32>(expected.begin(), expected.end()));
    }
}

// A repeated row makes a tall tree from little memory: full subtrees, then short ones, and on a real GPU several
// levels.
void tall_trees_have_the_hosts_bits(void ** /*state*/) {
    constexpr int64_t columns = leaf<f64> + 2;
    const std::vector<f64> row = Random(5).values<f64>(columns);
    const Placed placed(tested(), in_buffer, row);
    const Ops ops = {JETSUM_REDUCE_VARIANCE, JETSUM_REDUCE_SUM};
    for (const int64_t rows : {1024 + 13, tests_large_sizes() && !under_compute_sanitizer() ? 140 * 1024 + 700 : 100}) {
        const auto repeated = [&](const void *data) {
            return jetsum_array{const_cast<void *>(data), JETSUM_F64,      JETSUM_LOCATION_HOST, 2,
                                {rows, columns},          {0, sizeof(f64)}};
        };
        const std::vector<f64> expected = on_host(ops, repeated(row.data()), {});
        assert_same_bits(into(ops, repeated(placed.view()->data), {}), expected);
        assert_same_bits(reduce(tested(), JETSUM_REDUCE_SUM, repeated(placed.view()->data), {}).value, expected[1]);
    }
}

void integers_are_exact_or_an_error(void ** /*state*/) {
    constexpr i64 big = (i64(1) << 62) + 1;
    const std::vector<i64> x = {big, -7, big - 9};
    const Ops ops = {JETSUM_REDUCE_SUM, JETSUM_REDUCE_MIN, JETSUM_REDUCE_MAX, JETSUM_REDUCE_ARGMIN,
                     JETSUM_REDUCE_COUNT};
    assert_same_bits(into<i64>(ops, view_of(x), {}), {big - 16 + big, -7, big, 1, 3});

    std::vector<i64> results;
    const std::vector<u64> large = {u64(big), u64(big)};
    assert_same_bits(into<u64>({JETSUM_REDUCE_SUM}, view_of(large), {}), {2 * u64(big)});
    assert_fails(try_into({JETSUM_REDUCE_SUM}, view_of(large), {}, results), JETSUM_ERROR_OVERFLOW, "does not fit");
    assert_fails(try_into({JETSUM_REDUCE_DOT}, view_of(x), view_of(x), results), JETSUM_ERROR_OVERFLOW, "does not fit");
    const std::vector<u64> top = {~u64(0), ~u64(0)};
    assert_fails(try_into({JETSUM_REDUCE_MAX}, view_of(top), {}, results), JETSUM_ERROR_OVERFLOW, "does not fit");
    assert_same_bits(into({JETSUM_REDUCE_SUM}, view_of(top), {}), {0x1p65});
}

void what_is_undefined_is_nan(void ** /*state*/) {
    const f64 nan = std::nan("");
    const std::vector<f64> expected = {0, nan, nan, -1, -1, nan, nan, nan, 0, 0, 0};
    for (const std::vector<f32> &x : {std::vector<f32>(), std::vector<f32>(9, NAN), std::vector<f32>(5000, NAN)}) {
        assert_same_bits(into(all_ops(), view_of(x), view_of(x), options_with(true)), expected);
    }
    const std::vector<i16> none;
    assert_same_bits(into(all_ops(), view_of(none), view_of(none)), expected);
    const std::vector<i16> two = {1, 4};
    assert_same_bits(into({JETSUM_REDUCE_STD, JETSUM_REDUCE_MEAN}, view_of(two), {}, options_with(false, 2)),
                     {nan, 2.5});
    assert_same_bits(into({JETSUM_REDUCE_VARIANCE}, view_of(two), {}, options_with(false, 1)), {4.5});
}

void more_outputs_than_one_launch_takes(void ** /*state*/) {
    const std::vector<f32> x = {1, 2, 6};
    assert_same_bits(into(Ops(19, JETSUM_REDUCE_MEAN), view_of(x), {}), std::vector<f64>(19, 3));
}

void bad_outputs_are_refused(void ** /*state*/) {
    std::vector<f32> x = {1, 2};
    const std::vector<i8> small = {1, 2};
    std::vector<i64> whole;
    std::vector<u64> natural;
    std::vector<f64> real;
    assert_refused(try_into({JETSUM_REDUCE_SUM}, view_of(x), {}, whole), "needs f32 or f64");
    assert_refused(try_into({JETSUM_REDUCE_SUM}, view_of(small), {}, natural), "f64 or i64");
    assert_refused(try_into({JETSUM_REDUCE_MIN}, view_of(std::vector<i8>()), {}, whole), "x is empty");
    assert_refused(try_into({JETSUM_REDUCE_STATS}, view_of(x), {}, real), "an output for each");
    assert_refused(try_into({99}, view_of(x), {}, real), "unknown reduce op");
    assert_refused(try_into(Ops(65, JETSUM_REDUCE_SUM), view_of(x), {}, real), "from 1 to 64");

    const jetsum_array view = view_of(x);
    const jetsum_reduce_output too_long = {JETSUM_REDUCE_SUM, view};
    const jetsum_reduce_output inside = {JETSUM_REDUCE_SUM, jetsum_slice(view, 0, 0, 1, 1)};
    assert_refused(jetsum_reduce_into(tested(), &view, nullptr, nullptr, &too_long, 1), "must have one");
    assert_refused(jetsum_reduce_into(tested(), &view, nullptr, nullptr, &inside, 1), "overlaps");
    assert_refused(jetsum_reduce_into(tested(), &view, &view, nullptr, &inside, 1), "y must be NULL");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(every_type_and_op_has_the_hosts_bits),
        cmocka_unit_test(unusual_floats_have_the_hosts_bits),
        cmocka_unit_test(any_placement_of_input_and_output_will_do),
        cmocka_unit_test(tall_trees_have_the_hosts_bits),
        cmocka_unit_test(integers_are_exact_or_an_error),
        cmocka_unit_test(what_is_undefined_is_nan),
        cmocka_unit_test(more_outputs_than_one_launch_takes),
        cmocka_unit_test(bad_outputs_are_refused),
    };
    return run_kernel_suite("reductions into arrays", tests);
}
