// Deposition against its reference, and against itself in other orders and on other back ends.
#include "tests/kernels/deposit_cases.hpp"
#include "tests/simulator/control.hpp"
#include "tests/support/exact_sum.hpp"

using namespace jetsum;
using namespace jetsum::testing;

namespace {

template <typename T>
void follows_the_shape_functions(void ** /*state*/) {
    Random random(1);
    int strategy = 0;
    for (const Shape &shape : {Shape{1}, Shape{20011}, Shape{2, 37}, Shape{3, 1, 5}, Shape{23, 19, 21}}) {
        for (int variant = 0; variant < 6; ++variant) {
            Options options = options_for(variant / 2, variant % 2);
            describe_case("%zu cells, scheme %d, boundary %d", cells_of(shape), options.scheme, options.boundary);
            const Cloud<T> cloud = random_cloud<T>(random, shape.size(), 203, options, variant % 2 == 0 ? 0.1 : 1.5);
            const Deposited<T> found = deposit(tested(), cloud, shape, options);
            assert_accurate(found, cloud, shape, options);
            assert_same(found, deposit(baseline(), cloud, shape, options));

            // Each variant meets both of the other strategies, on one shape or another.
            options.strategy = 1 + (strategy++ / 6 + variant) % 2;
            const Deposited<T> otherwise = deposit(tested(), cloud, shape, options);
            if (options.strategy == JETSUM_DEPOSIT_SORTED) {
                assert_same(otherwise, found);
            } else {
                assert_accurate(otherwise, cloud, shape, options, 64 * std::numeric_limits<T>::epsilon());
            }
        }
    }
}

// These are dense enough for the GPU to sort them into tiles, and for CPU threads to take copies or slabs.
template <typename T>
void has_the_same_bits_in_any_order(void ** /*state*/) {
    Random random(2);
    const int64_t count = tests_large_sizes() ? 3000017 : tests_gpu() ? 5003 : 70001;
    for (int variant = 0; variant < 4; ++variant) {
        describe_case("variant %d", variant);
        const Shape shape = variant % 2 == 0 ? Shape{90, 101} : Shape{17, 20, 19};
        Options options = options_for(variant < 2 ? JETSUM_DEPOSIT_CIC : JETSUM_DEPOSIT_TSC, (variant + 1) / 2 % 2);
        Cloud<T> cloud = random_cloud<T>(random, shape.size(), count, options, 0.02);
        const Deposited<T> expected = deposit(baseline(), cloud, shape, options);
        for (std::vector<T> &along : cloud.positions) {
            Random(3).shuffle(along);
        }
        Random(3).shuffle(cloud.weights);
        options.scratch_bytes = variant == 3 ? least_scratch : 0;
        assert_same(deposit_interleaved(cloud, shape, options), expected);
        if (variant == 0 || tests_large_sizes()) {
            options.strategy = JETSUM_DEPOSIT_SORTED;
            options.scratch_bytes = uint64_t(count) * 20;
            assert_same(deposit_interleaved(cloud, shape, options), expected);
        }
    }
}

// The limits leave room for one copy of the sums, for a few, and for one to each thread.
template <typename T>
void has_the_same_bits_however_threads_share_the_sums(void ** /*state*/) {
    if (tests_gpu()) {
        skip();
    }
    Random random(12);
    const Shape shape = {90, 101};
    Options options = options_for(JETSUM_DEPOSIT_CIC, JETSUM_DEPOSIT_DROP);
    const Cloud<T> cloud = random_cloud<T>(random, shape.size(), 200003, options, 0.02);
    const Deposited<T> expected = deposit(baseline(), cloud, shape, options);
    assert_true(expected.outside > 0);
    for (const int32_t threads : {4, 7}) {
        const Context context = make_context({0, JETSUM_BACKEND_CPU, JETSUM_MEMORY_AUTO, 0, threads, 0});
        for (uint64_t limit = least_scratch; limit < 64 * least_scratch; limit += limit / 2) {
            describe_case("%d threads, %d bytes", threads, int(limit));
            options.scratch_bytes = limit;
            assert_same(deposit(context.get(), cloud, shape, options), expected);
        }
    }
}

template <typename T>
void conserves_charge_and_first_moment(void ** /*state*/) {
    Random random(4);
    for (const jetsum_deposit_scheme scheme : {JETSUM_DEPOSIT_NGP, JETSUM_DEPOSIT_CIC, JETSUM_DEPOSIT_TSC}) {
        Options options = options_for(scheme, JETSUM_DEPOSIT_DROP);
        options.no_density = 0;
        const Cloud<T> cloud = random_cloud<T>(random, 1, 3001, options, -0.05);
        const std::vector<T> density = deposit(tested(), cloud, {100}, options, -2).grid;
        // Cell i is 3/100 wide and centred on (6 i - 197) / 200, so these multiples of the residues are exact.
        ExactSum charge_by_100;
        ExactSum moment_by_20000;
        for (size_t particle = 0; particle < cloud.size(); ++particle) {
            const double weight = cloud.weights[particle];
            const double rounded = -40000 * weight;
            charge_by_100.add(weight, -200);
            moment_by_20000.add(rounded, cloud.positions[0][particle]);
            moment_by_20000.add(std::fma(-40000, weight, -rounded), cloud.positions[0][particle]);
        }
        for (size_t cell = 0; cell < density.size(); ++cell) {
            charge_by_100.add(density[cell], -3);
            moment_by_20000.add(density[cell], -3 * (6 * int(cell) - 197));
        }
        const double tolerance = 200 * std::numeric_limits<T>::epsilon();
        assert_within(charge_by_100.divided_by(100), 0, tolerance);
        assert_true((std::fabs(moment_by_20000.divided_by(20000)) < tolerance) == (scheme != JETSUM_DEPOSIT_NGP));
    }
}

template <typename T>
void takes_all_particles_in_one_cell(void ** /*state*/) {
    const size_t count = tests_large_sizes() ? 1 << 22 : 1 << 12;
    const T largest_fraction = 2 - std::numeric_limits<T>::epsilon();
    const Cloud<T> cloud = {{std::vector<T>(count, 40.5), std::vector<T>(count, 7.5)},
                            std::vector<T>(count, -largest_fraction)};
    for (const jetsum_deposit_scheme scheme : {JETSUM_DEPOSIT_NGP, JETSUM_DEPOSIT_CIC}) {
        for (const Shape &shape : {Shape{41, 8}, Shape{80, 80}, Shape{300, 300}}) {
            std::vector<T> expected(cells_of(shape));
            expected[size_t(40 * shape[1] + 7)] = -largest_fraction * T(count);
            assert_same_bits(deposit_interleaved(cloud, shape, options_of({}, {}, scheme, 0, 0, 0, 0)).grid, expected);
        }
    }
}

void leaves_the_bits_of_cells_that_get_nothing(void ** /*state*/) {
    const Options options = options_of({}, {}, JETSUM_DEPOSIT_CIC, 0, 0, 0, 0);
    const Cloud<f32> cloud = {{{10, 70, 140}}, {2, 4, 6}};
    const Views<f32> views(cloud, 0, cloud.size());
    std::vector<f32> grid(192, 1);
    grid[20] = -0.0F;
    grid[80] = -std::numeric_limits<f32>::signaling_NaN();
    std::vector<f32> expected = grid;
    expected[9] = expected[10] = 2;
    expected[69] = expected[70] = 3;
    expected[139] = expected[140] = 4;
    const jetsum_array view = jetsum_vector(grid.data(), JETSUM_F32, 192);
    assert_ok(jetsum_deposit(tested(), 1, &views.particles, &options, &view, nullptr));
    assert_same_bits(grid, expected);
}

template <typename T>
void keeps_weights_of_every_size(void ** /*state*/) {
    using Limits = std::numeric_limits<T>;
    Random random(5);
    Options options = options_for(JETSUM_DEPOSIT_CIC, JETSUM_DEPOSIT_PERIODIC);
    Cloud<T> cloud = random_cloud<T>(random, 1, 300, options, 0);
    const int lowest = Limits::min_exponent - Limits::digits;
    for (T &weight : cloud.weights) {
        weight = std::ldexp(weight, lowest + int(random.below(Limits::max_exponent - 2 - lowest)));
    }
    const Deposited<T> found = deposit(tested(), cloud, {211}, options);
    assert_accurate(found, cloud, {211}, options);
    options.scratch_bytes = least_scratch; // which takes many passes
    assert_same(deposit(tested(), cloud, {211}, options), found);

    const Cloud<T> cancelling = {{{0.5, 0.5, 0.5, 0.5, 0.5, 1.5, 1.5}},
                                 {Limits::max(), Limits::max(), T(1e-30), -Limits::max(), -Limits::max(),
                                  Limits::denorm_min(), Limits::denorm_min()}};
    assert_same_bits(deposit(tested(), cancelling, {2}, options_of({}, {}, 0, 0, 0, 0, 0)).grid,
                     {T(1e-30), 2 * Limits::denorm_min()});
}

template <typename T>
void confines_weights_that_are_not_finite(void ** /*state*/) {
    constexpr T infinite = std::numeric_limits<T>::infinity();
    constexpr T nan = std::numeric_limits<T>::quiet_NaN();
    const Cloud<T> cloud = {{{0.5, 2, 3, 5.5, 5.5, 6.5, 9}}, {-nan, infinite, -infinite, 3, 0, infinite, nan}};
    for (const jetsum_deposit_strategy strategy : {0, 1, 2}) {
        const Options options = options_of({}, {}, JETSUM_DEPOSIT_CIC, 0, strategy, 0, 0);
        assert_same(deposit(tested(), cloud, {8}, options), {{nan, infinite, nan, -infinite, 0, 3, infinite, 0}, 1});
    }
}

template <typename T>
void judges_faces_exactly(void ** /*state*/) {
    // Faces at whole numbers, with 1/3 and 1/49 of a cell to each unit of length, which no float holds.
    for (const int width : {3, 49}) {
        Cloud<T> cloud = {{{}}, {}};
        for (int face = -50; face <= 50; ++face) {
            const T x = T(face * width);
            cloud.positions[0].insert(cloud.positions[0].end(), {x, std::nextafter(x, T(-1e9))});
            cloud.weights.insert(cloud.weights.end(), {T(face), T(1024 * face)});
        }
        std::vector<T> expected;
        for (int face = -50; face < 50; ++face) {
            expected.push_back(T(face + 1024 * (face + 1)));
        }
        Options options = options_of({-50.0 * width}, {50.0 * width}, 0, JETSUM_DEPOSIT_DROP, 0, 1, 0);
        assert_same(deposit(tested(), cloud, {100}, options), {expected, 2});
        options.boundary = JETSUM_DEPOSIT_PERIODIC;
        expected.front() += 50;
        expected.back() -= 1024 * 50;
        assert_same(deposit(tested(), cloud, {100}, options), {expected, 0});
    }
}

template <typename T>
void wraps_positions_of_any_size(void ** /*state*/) {
    using Limits = std::numeric_limits<T>;
    Random random(6);
    Cloud<T> far = {{{Limits::max(), Limits::lowest(), -Limits::denorm_min()}}, {}};
    for (int exponent = 0; exponent < Limits::max_exponent; exponent += 5) {
        far.positions[0].push_back(T(std::ldexp(random.uniform(-1, 1), exponent)));
    }
    far.weights = random.values<T>(int64_t(far.size()));
    Cloud<T> near = far;
    for (T &x : near.positions[0]) {
        x = std::fmod(x, T(7));
    }
    for (const jetsum_deposit_scheme scheme : {JETSUM_DEPOSIT_CIC, JETSUM_DEPOSIT_TSC}) {
        const Options options = options_of({0}, {7}, scheme, JETSUM_DEPOSIT_PERIODIC, 0, 1, 0);
        Deposited<T> found = deposit(tested(), far, {10}, options);
        assert_accurate(found, near, {10}, options);
        const Cloud<T> lost = {{{Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()}}, {}};
        assert_same(deposit(tested(), lost, {10}, options), {std::vector<T>(10), 3});
    }
}

// These digests were made by the first release's arithmetic.
template <typename T>
void keeps_the_released_bits(void ** /*state*/) {
    Random random(10);
    uint64_t digest = 0;
    int variant = 0;
    for (const Shape &shape : {Shape{50}, Shape{70, 90}, Shape{7, 5, 6}}) {
        for (const jetsum_deposit_scheme scheme : {JETSUM_DEPOSIT_NGP, JETSUM_DEPOSIT_CIC, JETSUM_DEPOSIT_TSC}) {
            Options options = options_for(scheme, variant++ % 2);
            options.no_density = 0;
            Cloud<T> cloud = random_cloud<T>(random, shape.size(), 701, options, 0.3);
            for (size_t index = 0; index < cloud.size(); index += variant % 3 == 0 ? 2 : 100) {
                cloud.weights[index] = std::ldexp(cloud.weights[index], -int(random.below(30)));
            }
            for (const T cell : deposit(tested(), cloud, shape, options, 0.3).grid) {
                uint64_t bits = 0;
                std::memcpy(&bits, &cell, sizeof cell);
                digest = Random(digest ^ bits).bits();
            }
        }
    }
    assert_int_equal(digest, sizeof(T) == sizeof(f32) ? 0xd7e62fedfb24a7b8 : 0x30be86d6594dec80);
}

void takes_any_placement(void ** /*state*/) {
    Random random(7);
    const Options options = options_for(JETSUM_DEPOSIT_CIC, JETSUM_DEPOSIT_DROP);
    const Cloud<f32> cloud = random_cloud<f32>(random, 2, 301, options, 0.1);
    const Deposited<f32> expected = deposit(baseline(), cloud, {7, 9}, options);
    for (const Placement &placement : placements()) {
        describe_case("%s", placement.name);
        assert_same(deposit_interleaved(cloud, {7, 9}, options, placement), expected);
    }
}

void adds_species_through_a_mirror_with_one_copy_back(void ** /*state*/) {
    std::vector<f64> cells = {9, 9, 9, 9};
    const jetsum_array host = view_of(cells);
    jetsum_mirror *mirror = nullptr;
    assert_ok(jetsum_mirror_create(tested(), &host, &mirror));
    const jetsum_array grid = jetsum_mirror_view(mirror);
    const Cloud<f64> cloud = {{{0.5, 3.5, 3.25}}, {}};
    const Views<f64> views(cloud, 0, 3);
    const Context stream = make_stream(tested());
    assert_ok(jetsum_mirror_zero(mirror));
    for (const double charge : {2.0, -0.5}) {
        assert_ok(jetsum_deposit(stream.get(), charge, &views.particles, nullptr, &grid, nullptr));
    }
    assert_ok(jetsum_stream_wait(stream.get()));
    assert_ok(jetsum_mirror_to_host(mirror));
    assert_same_bits(cells, {1.5, 0, 0, 3});
    assert_true(jetsum_mirror_bytes_transferred(mirror) <= sizeof(f64) * cells.size());
    jetsum_mirror_destroy(mirror);
}

template <typename T>
void gives_the_same_bits_in_chunks(void ** /*state*/) {
    Random random(8);
    Options options = options_for(JETSUM_DEPOSIT_TSC, JETSUM_DEPOSIT_DROP);
    options.scratch_bytes = least_scratch;
    const Shape shape = {70, 71};
    Cloud<T> cloud = random_cloud<T>(random, 2, 700, options, 0.1);
    cloud.weights[650] = T(1e20);
    const Context stream = make_stream(tested());
    jetsum_scatter *scatter = nullptr;
    assert_ok(jetsum_deposit_begin(stream.get(), dtype_of<T>(), 700, 2, shape.data(), &options, &scatter));
    const Views<T> chunks[] = {{cloud, 333, 367}, {cloud, 0, 0}, {cloud, 0, 333}};
    assert_refused(jetsum_deposit_add(scatter, &chunks[0].particles), "still surveying");
    for (const Views<T> &chunk : chunks) {
        assert_ok(jetsum_scatter_survey(scatter, chunk.particles.weights));
    }
    int passes = 0;
    for (int32_t more = 0; assert_ok(jetsum_scatter_next_pass(scatter, &more)), more != 0; ++passes) {
        assert_refused(jetsum_scatter_next_pass(scatter, &more), "begun with 700 items, but has seen 0");
        for (const Views<T> &chunk : chunks) {
            assert_ok(jetsum_deposit_add(scatter, &chunk.particles));
        }
        assert_refused(jetsum_deposit_add(scatter, &chunks[0].particles), "this chunk makes 1067");
    }
    assert_true(passes > 1);
    Deposited<T> found = {std::vector<T>(cells_of(shape)), -1};
    const jetsum_array grid = jetsum_tensor(found.grid.data(), dtype_of<T>(), 2, shape.data());
    assert_refused(jetsum_segment_sum_finish(scatter, &grid), "did not come from jetsum_segment_sum_begin");
    assert_ok(jetsum_deposit_finish(scatter, 3, &grid, &found.outside));
    jetsum_scatter_destroy(scatter);
    assert_ok(jetsum_stream_wait(stream.get()));
    options.scratch_bytes = 0;
    assert_same(found, deposit(baseline(), cloud, shape, options, 3));
}

void needs_no_more_scratch_for_more_particles(void ** /*state*/) {
    if (!tests_gpu() || !simulator::is_present()) {
        skip();
    }
    const Placed x(tested(), in_buffer, Random(9).values<f64>(20000));
    const Placed grid(tested(), in_buffer, std::vector<f64>(10));
    const Options options = options_of({-1}, {1}, 0, 0, JETSUM_DEPOSIT_SORTED, 0, least_scratch);
    const auto allocations_for = [&](int64_t count) {
        jetsum_array some = *x.view();
        some.shape[0] = count;
        const jetsum_particles particles = {sizeof particles, &some, nullptr, nullptr, nullptr};
        const uint64_t before = simulator::counters().allocations;
        assert_ok(jetsum_deposit(tested(), 1, &particles, &options, grid.view(), nullptr));
        return simulator::counters().allocations - before;
    };
    assert_ok(jetsum_context_release_scratch(tested()));
    assert_true(allocations_for(2000) > 0);
    assert_int_equal(allocations_for(20000), 0);
}

void refuses_what_it_cannot_deposit(void ** /*state*/) {
    f64 memory[16] = {};
    const jetsum_array three = jetsum_vector(memory, JETSUM_F64, 3);
    const jetsum_array two = jetsum_vector(memory, JETSUM_F64, 2);
    const jetsum_array singles = jetsum_vector(memory, JETSUM_F32, 3);
    const jetsum_array line = jetsum_vector(memory + 8, JETSUM_F64, 4);
    const jetsum_array square = jetsum_matrix(memory + 8, JETSUM_F64, 2, 2, 0);
    const auto attempt = [&](const jetsum_array &grid, const jetsum_array *y, const jetsum_array *weights,
                             const Options &options) {
        const jetsum_particles particles = {sizeof particles, &three, y, nullptr, weights};
        return jetsum_deposit(tested(), 1, &particles, &options, &grid, nullptr);
    };
    const Options usual = options_for(0, 0);
    assert_refused(attempt(line, &three, nullptr, usual), "y is given, but the grid is 1-D");
    assert_refused(attempt(square, nullptr, nullptr, usual), "a matrix of 2 columns");
    assert_refused(attempt(square, &two, nullptr, usual), "x has 3 elements, but y has 2");
    assert_refused(attempt(line, nullptr, &singles, usual), "weights is f32");
    assert_refused(attempt(two, nullptr, nullptr, usual), "grid overlaps x");
    assert_refused(attempt(jetsum_vector(memory + 8, JETSUM_F64, 0), nullptr, nullptr, usual), "0 cells along x");
    assert_refused(attempt(line, nullptr, nullptr, options_for(3, 0)), "unknown deposit scheme 3");
    assert_refused(attempt(line, nullptr, nullptr, options_of({1}, {1}, 0, 0, 0, 0, 0)), "lower end");
    assert_refused(attempt(line, nullptr, nullptr, options_of({0}, {HUGE_VAL}, 0, 0, 0, 0, 0)), "must lie within");
    assert_refused(attempt(line, nullptr, nullptr, options_of({}, {}, 0, 0, 0, 0, 100)), "scratch_bytes is 100");
    jetsum_scatter *scatter = nullptr;
    const int64_t cells[] = {1 << 16, 1 << 15};
    assert_refused(jetsum_deposit_begin(tested(), JETSUM_F32, 1, 2, cells, nullptr, &scatter), "fewer than 2^31");
    assert_refused(jetsum_deposit_begin(tested(), JETSUM_F32, int64_t(1) << 38, 1, cells, nullptr, &scatter),
                   "the limit is 2^37");
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_shape_functions<f32>),
        cmocka_unit_test(follows_the_shape_functions<f64>),
        cmocka_unit_test(has_the_same_bits_in_any_order<f32>),
        cmocka_unit_test(has_the_same_bits_in_any_order<f64>),
        cmocka_unit_test(has_the_same_bits_however_threads_share_the_sums<f32>),
        cmocka_unit_test(has_the_same_bits_however_threads_share_the_sums<f64>),
        cmocka_unit_test(conserves_charge_and_first_moment<f32>),
        cmocka_unit_test(conserves_charge_and_first_moment<f64>),
        cmocka_unit_test(takes_all_particles_in_one_cell<f32>),
        cmocka_unit_test(takes_all_particles_in_one_cell<f64>),
        cmocka_unit_test(leaves_the_bits_of_cells_that_get_nothing),
        cmocka_unit_test(keeps_weights_of_every_size<f32>),
        cmocka_unit_test(keeps_weights_of_every_size<f64>),
        cmocka_unit_test(confines_weights_that_are_not_finite<f32>),
        cmocka_unit_test(confines_weights_that_are_not_finite<f64>),
        cmocka_unit_test(judges_faces_exactly<f32>),
        cmocka_unit_test(judges_faces_exactly<f64>),
        cmocka_unit_test(wraps_positions_of_any_size<f32>),
        cmocka_unit_test(wraps_positions_of_any_size<f64>),
        cmocka_unit_test(keeps_the_released_bits<f32>),
        cmocka_unit_test(keeps_the_released_bits<f64>),
        cmocka_unit_test(takes_any_placement),
        cmocka_unit_test(adds_species_through_a_mirror_with_one_copy_back),
        cmocka_unit_test(gives_the_same_bits_in_chunks<f32>),
        cmocka_unit_test(gives_the_same_bits_in_chunks<f64>),
        cmocka_unit_test(needs_no_more_scratch_for_more_particles),
        cmocka_unit_test(refuses_what_it_cannot_deposit),
    };
    return run_kernel_suite("deposit", tests);
}
