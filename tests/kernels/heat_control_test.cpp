// The course of a heat call: tolerance, history, progress, cancellation, the asynchronous mode, and what is refused.
#include "tests/kernels/heat_reference.hpp"
#include "tests/simulator/control.hpp"

#include <cstdlib>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

// With one hot cell, the largest change is in one tile, and falls with every step.
template <typename T>
void stops_at_the_first_step_within_the_tolerance(void ** /*state*/) {
    Random random(1);
    for (const Shape &shape : one_of_each_kind) {
        for (const jetsum_heat_boundary boundary : all_boundaries) {
            auto start = random.values<T>(count_of(shape), 0, 1e-4);
            const int64_t inside = count_of(shape) / 2 + (shape.back() == 3 ? 0 : 20);
            start[size_t(boundary == JETSUM_HEAT_DIRICHLET ? inside : count_of(shape) - 1)] = 1;
            const int64_t last = 2 + random.below(shape.size() == 1 ? 70 : 18);
            describe_case("%lld cells, boundary %d, step %lld", i64(count_of(shape)), boundary, i64(last));
            const auto before = after_steps(start, shape, boundary, last - 1);
            const auto expected = after_one_step(before, shape, boundary);

            jetsum_heat_options options = uneven_options(shape, boundary);
            jetsum_heat_result result = {};
            options.tolerance = largest_difference(expected, before);
            assert_same_bits(heated(start, shape, 1000, options, &result), expected);
            assert_int_equal(result.steps, last);
            assert_int_equal(result.converged, 1);

            options.tolerance = std::nextafter(options.tolerance, 0.0);
            assert_same_bits(heated(start, shape, last, options, &result), expected);
            assert_int_equal(result.converged, 0);
        }
    }
}

// The outer tiles keep cells that would be halo in any other, and must watch them.
void sees_a_change_beside_a_fixed_wall(void ** /*state*/) {
    for (const Shape &shape : {Shape{30, 240}, Shape{5, 56, 120}}) {
        const int64_t columns = shape.back();
        const int64_t first_free = (shape.size() == 3 ? shape[1] * columns : 0) + columns + 1;
        for (const int64_t hot : {first_free, count_of(shape) - 1 - first_free}) {
            describe_case("rank %zu, cell %lld", shape.size(), i64(hot));
            std::vector<f32> u(size_t(count_of(shape)), 0);
            u[size_t(hot)] = 1;
            jetsum_heat_options options = uneven_options(shape, JETSUM_HEAT_DIRICHLET);
            options.tolerance = 0.5; // the hot cell falls by more in the first step, and no other changes that much
            jetsum_heat_result result = {};
            heated(u, shape, 8, options, &result);
            assert_int_equal(result.steps, 2);
        }
    }
}

void a_constant_field_is_steady_and_a_nan_never_is(void ** /*state*/) {
    for (const Shape &shape : one_of_each_kind) {
        std::vector<f32> u(size_t(count_of(shape)), 0.1F);
        jetsum_heat_options options = uneven_options(shape, JETSUM_HEAT_INSULATED);
        jetsum_heat_result result = {};
        options.stop_when_unchanged = 1;
        assert_same_bits(heated(u, shape, 9, options, &result), u);
        assert_int_equal(result.steps, 1);

        u.back() = NAN;
        options.tolerance = 1;
        heated(u, shape, 3, options, &result);
        assert_int_equal(result.steps, 3);
    }
}

struct Log {
    std::vector<int64_t> steps;
    std::vector<std::vector<f32>> fields;
    size_t cancels_at = SIZE_MAX; // this many calls
};

int32_t log_progress(void *user_data, int64_t step) {
    Log &log = *static_cast<Log *>(user_data);
    log.steps.push_back(step);
    return log.steps.size() == log.cancels_at ? 1 : 0;
}

int32_t log_history(void *user_data, int64_t step, const jetsum_array *field) {
    const auto *cells = static_cast<const f32 *>(field->data);
    static_cast<Log *>(user_data)->fields.emplace_back(cells,
                                                       cells + count_of({field->shape, field->shape + field->rank}));
    return log_progress(user_data, step);
}

jetsum_heat_options with_history(jetsum_heat_options options, int64_t every, Log &log) {
    options.every = every;
    options.history = log_history;
    options.user_data = &log;
    return options;
}

void history_has_every_kth_step(void ** /*state*/) {
    for (const Shape &shape : one_of_each_kind) {
        const auto u = Random(2).values<f32>(count_of(shape));
        Log log;
        const auto last = heated(u, shape, 8, with_history(uneven_options(shape, JETSUM_HEAT_PERIODIC), 3, log));
        assert_same_bits(log.steps, {0, 3, 6});
        for (size_t frame = 0; frame < log.steps.size(); ++frame) {
            assert_same_bits(log.fields[frame], after_steps(u, shape, JETSUM_HEAT_PERIODIC, log.steps[frame]));
        }
        assert_same_bits(last, after_steps(u, shape, JETSUM_HEAT_PERIODIC, 8));
    }
}

void a_cancelled_run_keeps_its_steps(void ** /*state*/) {
    const Shape shape = {6007};
    const auto u = Random(3).values<f32>(count_of(shape));
    for (const Placement &placement : placements()) {
        describe_case("%s", placement.name);
        Log log;
        log.cancels_at = 2;
        const jetsum_heat_options options = with_history(uneven_options(shape, JETSUM_HEAT_DIRICHLET), 1, log);
        Placed field(tested(), placement, u);
        jetsum_heat_result result = {};
        assert_fails(jetsum_heat(tested(), field.view(), 50, &options, &result), JETSUM_ERROR_CANCELLED, "1 of 50");
        assert_true(last_timing(tested()).kernel_ms > 0);
        assert_int_equal(result.steps, 1);
        assert_same_bits(field.values<f32>(), after_one_step(u, shape, JETSUM_HEAT_DIRICHLET));
    }
}

void progress_can_end_an_endless_run(void ** /*state*/) {
    if (under_compute_sanitizer()) {
        skip(); // too many barriers lie between two reports for racecheck to follow
    }
    std::vector<f32> u = {0, 1, 0};
    const jetsum_array view = view_of(u);
    Log log;
    jetsum_heat_options options = heat_options(0);
    options.progress = log_progress;
    options.user_data = &log;
    assert_ok(jetsum_heat(tested(), &view, 7, &options, nullptr));
    log.cancels_at = 2;
    jetsum_heat_result result = {};
    assert_fails(jetsum_heat(tested(), &view, INT64_MAX, &options, &result), JETSUM_ERROR_CANCELLED, "cancelled");
    assert_same_bits(log.steps, {7, result.steps});
}

void queued_calls_leave_the_field_on_the_device(void ** /*state*/) {
    const Shape shape = {50, 131};
    const auto u = Random(4).values<f32>(count_of(shape));
    const jetsum_heat_options options = uneven_options(shape, JETSUM_HEAT_INSULATED);
    const Context stream = make_stream(tested());
    Placed field(tested(), {"mirror", Memory::mirror, Layout::packed}, u, shape);
    jetsum_heat_result result = {};
    for (const int64_t steps : {1, 8, 4}) {
        assert_ok(jetsum_heat(stream.get(), field.view(), steps, &options, &result));
    }
    assert_ok(jetsum_stream_wait(stream.get()));
    assert_int_equal(result.steps, 4);
    assert_int_equal(last_timing(stream.get()).bytes_to_device + last_timing(stream.get()).bytes_from_device, 0);
    assert_same_bits(field.values<f32>(), after_steps(u, shape, options.boundary, 13));
}

void a_small_field_takes_one_launch(void ** /*state*/) {
    const Placed rod(tested(), in_buffer, Random(5).values<f32>(100));
    const jetsum_heat_options options = heat_options(0.5);
    assert_ok(jetsum_heat(tested(), rod.view(), 10000, &options, nullptr));
    assert_int_equal(last_timing(tested()).launches, tests_gpu() ? 1 : 0);
}

jetsum_heat_options async_options(double r, int64_t tile, int32_t staleness) {
    jetsum_heat_options options = heat_options(r);
    options.mode = JETSUM_HEAT_ASYNC;
    options.tile = tile;
    options.staleness = staleness;
    return options;
}

template <typename T>
void async_stays_within_the_initial_bounds(void ** /*state*/) {
    // With the last, there are more tiles than any GPU has warps.
    for (const Shape &trial :
         {Shape{2, 1}, {3, 2}, {100, 1}, {100, 0}, {1001, 100}, {tests_large_sizes() ? 99999 : 301, 2}}) {
        describe_case("%lld cells in tiles of %lld", i64(trial[0]), i64(trial[1]));
        const auto u = Random(6).values<T>(trial[0]);
        const auto bounds = std::minmax_element(u.begin(), u.end());
        const auto later = heated(u, {}, 25, async_options(0.5, trial[1], 1000));
        assert_same_bits(std::vector<T>{later.front(), later.back()}, {u.front(), u.back()});
        for (const T value : later) {
            assert_within(value, (*bounds.first + *bounds.second) / 2,
                          (*bounds.second - *bounds.first) / 2 + std::numeric_limits<T>::epsilon());
        }
    }
}

template <typename T>
void async_reaches_the_straight_line(void ** /*state*/) {
    const int64_t cells = tests_large_sizes() ? 100 : 13;
    std::vector<T> line(static_cast<size_t>(cells));
    for (size_t cell = 0; cell < line.size(); ++cell) {
        line[cell] = T(1 - double(cell) / double(cells - 1));
    }
    auto u = Random(7).values<T>(cells);
    u.front() = line.front();
    u.back() = line.back();
    for (const int64_t tile : {1, 2, 5}) {
        describe_case("tiles of %lld", i64(tile));
        jetsum_heat_options options = async_options(0.4, tile, 0);
        options.tolerance = sizeof(T) == sizeof(f32) ? 2e-7 : 1e-12;
        jetsum_heat_result result = {};
        const auto steady = heated(u, {}, 1000000, options, &result);
        assert_int_equal(result.converged, 1);
        assert_within(largest_difference(steady, line), 0, double(cells * cells) * options.tolerance);
    }
}

// A parabola rises by 2 r in every step, so a cell's value tells the time. Were its neighbours always s steps
// behind, it would rise by 2 r / (1 + 2 r s).
void async_lags_no_more_than_the_staleness_allows(void ** /*state*/) {
    constexpr int64_t cells = 161;
    constexpr int steps = 24;
    constexpr double r = 0.25;
    std::vector<f64> parabola(cells);
    for (int64_t cell = 0; cell < cells; ++cell) {
        parabola[size_t(cell)] = double(cell * cell);
    }
    for (const int32_t staleness : {1, 3}) {
        const auto later = heated(parabola, {}, steps, async_options(r, 1, staleness));
        for (size_t cell = steps + 1; cell + steps + 1 < cells; ++cell) {
            assert_true(later[cell] - parabola[cell] >= steps * 2 * r / (1 + 2 * r * staleness));
        }
    }
}

// What a tile's ends read spreads inwards by a cell in each step.
void async_is_exact_away_from_the_ends_of_tiles(void ** /*state*/) {
    const auto u = Random(8).values<f32>(250);
    const auto expected = after_steps(u, {250}, JETSUM_HEAT_DIRICHLET, 9);
    assert_same_bits(heated(u, {}, 9, async_options(uneven_rates[0], 250, 0)), expected);
    // A real GPU has a warp for each tile, and those may happen to keep in step.
    if (!tests_gpu() || simulator::is_present()) {
        assert_true(heated(u, {}, 9, async_options(uneven_rates[0], 1, 0)) != expected);
    }
    const auto found = heated(u, {}, 9, async_options(uneven_rates[0], 100, 0));
    for (size_t cell = 0; cell < u.size(); ++cell) {
        if (cell < 9 || (cell % 100 >= 9 && cell % 100 < 91)) {
            assert_same_bits(found[cell], expected[cell]);
        }
    }
}

void refuses_an_unstable_step_and_names_a_stable_one(void ** /*state*/) {
    f64 cells[9] = {};
    const jetsum_array sheet = jetsum_matrix(cells, JETSUM_F64, 3, 3, 0);
    jetsum_heat_options options = heat_options(0.2500001);
    assert_refused(jetsum_heat(tested(), &sheet, 1, &options, nullptr), "largest stable r is 0.25");

    options = heat_options(0);
    options.alpha = 0.7;
    options.dt = 1;
    options.dx[0] = 1;
    options.dx[1] = 0.3;
    assert_refused(jetsum_heat(tested(), &sheet, 1, &options, nullptr), "largest stable dt is ");
    options.dt = std::strtod(std::strrchr(jetsum_last_error(), ' '), nullptr);
    assert_within(options.dt, 0.5 / (0.7 + 0.7 / 0.09), 1e-15);
    assert_ok(jetsum_heat(tested(), &sheet, 1, &options, nullptr));
}

void refuses_bad_arguments(void ** /*state*/) {
    f64 cells[4] = {};
    const int64_t ones[] = {1, 1, 1, 1};
    const jetsum_array rod = jetsum_vector(cells, JETSUM_F64, 4);
    const auto step = [](jetsum_array u, jetsum_heat_options options, int64_t steps = 1) {
        return jetsum_heat(tested(), &u, steps, &options, nullptr);
    };
    const auto with = [](auto field, auto value, jetsum_heat_options options = heat_options(0.1)) {
        options.*field = value;
        return options;
    };
    using Options = jetsum_heat_options;
    assert_refused(jetsum_heat(tested(), &rod, 1, nullptr, nullptr), "options is NULL");
    assert_refused(step(jetsum_vector(cells, JETSUM_I32, 4), heat_options(0.1)), "f32 or f64");
    assert_refused(step(jetsum_vector(cells, JETSUM_F64, 0), heat_options(0.1)), "no cells");
    assert_refused(step(jetsum_tensor(cells, JETSUM_F64, 4, ones), heat_options(0.1)), "u ");
    assert_refused(step(rod, heat_options(0.1), -1), "steps is -1");
    assert_refused(step(rod, heat_options(-0.1)), "r is -0.1");
    assert_refused(step(rod, heat_options(NAN)), "r is nan");
    assert_refused(step(rod, heat_options(0.1, 3)), "boundary 3");
    assert_refused(step(rod, with(&Options::dt, 1)), "not both");
    assert_refused(step(rod, with(&Options::dt, 1, heat_options(0))), "dx is 0");
    assert_refused(step(rod, uneven_options({2, 2}, JETSUM_HEAT_DIRICHLET)), "dx has 2 spacings");
    assert_refused(step(rod, with(&Options::tolerance, -1)), "tolerance is -1");
    assert_refused(step(rod, with(&Options::every, 2)), "callback");
    assert_refused(step(rod, with(&Options::mode, 2)), "mode 2");
    assert_refused(step(rod, with(&Options::tile, 2)), "only for the async");
    assert_refused(step(rod, async_options(0.1, -1, 0)), "tile is negative");
    assert_refused(step(rod, with(&Options::boundary, JETSUM_HEAT_PERIODIC, async_options(0.1, 0, 0))), "dirichlet");
    assert_refused(step(jetsum_matrix(cells, JETSUM_F64, 2, 2, 0), async_options(0.1, 0, 0)), "1-D");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(stops_at_the_first_step_within_the_tolerance<f32>),
        cmocka_unit_test(stops_at_the_first_step_within_the_tolerance<f64>),
        cmocka_unit_test(sees_a_change_beside_a_fixed_wall),
        cmocka_unit_test(a_constant_field_is_steady_and_a_nan_never_is),
        cmocka_unit_test(history_has_every_kth_step),
        cmocka_unit_test(a_cancelled_run_keeps_its_steps),
        cmocka_unit_test(progress_can_end_an_endless_run),
        cmocka_unit_test(queued_calls_leave_the_field_on_the_device),
        cmocka_unit_test(a_small_field_takes_one_launch),
        cmocka_unit_test(async_stays_within_the_initial_bounds<f32>),
        cmocka_unit_test(async_stays_within_the_initial_bounds<f64>),
        cmocka_unit_test(async_reaches_the_straight_line<f32>),
        cmocka_unit_test(async_reaches_the_straight_line<f64>),
        cmocka_unit_test(async_lags_no_more_than_the_staleness_allows),
        cmocka_unit_test(async_is_exact_away_from_the_ends_of_tiles),
        cmocka_unit_test(refuses_an_unstable_step_and_names_a_stable_one),
        cmocka_unit_test(refuses_bad_arguments),
    };
    return run_kernel_suite("heat control", tests);
}
