// Views of views, and outputs that overlap themselves, against plain lists of their elements' addresses.
#include "tests/support/random.hpp"
#include "tests/support/short_calls.hpp"

#include <algorithm>
#include <numeric>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

Context on_cpu() {
    return make_context({0, JETSUM_BACKEND_CPU, JETSUM_MEMORY_AUTO, 0, 1, 0});
}

// As a kernel reads them.
std::vector<f32> elements_of(const jetsum_array &view) {
    std::vector<f32> found(
        size_t(std::accumulate(view.shape, view.shape + view.rank, int64_t(1), std::multiplies<>())));
    const jetsum_array to = view_of(found);
    assert_ok(add_to(on_cpu().get(), to, view));
    return found;
}

std::vector<f32> counting(size_t count) {
    std::vector<f32> values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return values;
}

// The expected lists are Python's.
void slices_are_pythons(void ** /*state*/) {
    const std::vector<f32> x = counting(6);
    const auto slice = [&](int64_t start, int64_t stop, int64_t step) {
        return elements_of(jetsum_slice(view_of(x), 0, start, stop, step));
    };
    assert_same_bits(slice(1, 4, 1), {1, 2, 3});
    assert_same_bits(slice(JETSUM_END, JETSUM_END, 4), {0, 4});
    assert_same_bits(slice(-2, JETSUM_END, 1), {4, 5});
    assert_same_bits(slice(-100, 100, 5), {0, 5});
    assert_same_bits(slice(JETSUM_END, JETSUM_END, -1), {5, 4, 3, 2, 1, 0});
    assert_same_bits(slice(100, 0, -2), {5, 3, 1});
    assert_same_bits(slice(3, -100, -3), {3, 0});
    assert_same_bits(slice(2, JETSUM_END, INT64_MAX), {2});
    assert_same_bits(slice(2, JETSUM_END, INT64_MIN), {2});
    assert_same_bits(slice(4, 2, 1), {});
    assert_same_bits(slice(2, 4, -1), {});
    assert_same_bits(slice(6, JETSUM_END, 1), {});
    assert_same_bits(slice(-7, JETSUM_END, -1), {});
}

void a_packed_view_keeps_its_pitch(void ** /*state*/) {
    const std::vector<f32> x = counting(12);
    for (const int64_t pitch : {0, 16}) {
        const jetsum_array matrix = jetsum_matrix(x.data(), JETSUM_F32, 3, 4, pitch);
        const jetsum_array region = jetsum_slice(jetsum_slice(matrix, 0, 1, 3, 1), -1, 1, 3, 1);
        assert_same_bits(elements_of(region), {5, 6, 9, 10});
        assert_same_bits(elements_of(jetsum_transpose(region, 0, 1)), {5, 9, 6, 10});
        assert_same_bits(elements_of(jetsum_slice(jetsum_transpose(matrix, -1, -2), 0, 3, 0, -2)), {3, 7, 11, 1, 5, 9});
    }
}

void a_bad_view_of_a_view_is_refused_by_calls(void ** /*state*/) {
    const std::vector<f32> x = counting(6);
    const jetsum_array no_axis = jetsum_slice(view_of(x), 1, 0, 1, 1);
    assert_contains(jetsum_last_error(), "no axis 1");
    assert_int_equal(jetsum_slice(view_of(x), 0, 0, 1, 0).rank, 0);
    assert_contains(jetsum_last_error(), "cannot be 0");
    assert_int_equal(jetsum_transpose(view_of(x), 0, -2).rank, 0);
    assert_int_equal(jetsum_transpose(no_axis, 0, 0).rank, 0);
    assert_refused(add_to(on_cpu().get(), view_of(x), no_axis), "rank 0");
}

void an_output_is_refused_exactly_if_it_overlaps_itself(void ** /*state*/) {
    const Context context = on_cpu();
    std::vector<u8> memory(2000);
    Random random(1);
    int refusals = 0;
    constexpr int tries = 3000;
    for (int attempt = 0; attempt < tries; ++attempt) {
        jetsum_array view = {&memory[1000], JETSUM_F32, JETSUM_LOCATION_HOST, int32_t(1 + random.below(4)), {}, {}};
        std::vector<int64_t> offsets = {0};
        for (int axis = 0; axis < view.rank; ++axis) {
            view.shape[axis] = 1 + random.below(4);
            view.strides[axis] = axis == 0 ? 1 + random.below(60) : random.below(121) - 60;
            for (size_t index = 0, inner = offsets.size(); index < inner * size_t(view.shape[axis] - 1); ++index) {
                offsets.push_back(offsets[index] + view.strides[axis]);
            }
        }
        std::sort(offsets.begin(), offsets.end());
        const auto are_close = [](int64_t a, int64_t b) { return b - a < int64_t(sizeof(f32)); };
        const std::vector<f32> x(offsets.size());
        const jetsum_array input = view_of(x);
        const jetsum_status status = jetsum_axpy(context.get(), 1, &input, &input, &view);
        describe_case("attempt %d", attempt);
        if (std::adjacent_find(offsets.begin(), offsets.end(), are_close) != offsets.end()) {
            assert_refused(status, "overlap");
            ++refusals;
        } else {
            assert_ok(status);
        }
    }
    assert_in_range(refusals, tries / 10, tries - tries / 10);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(slices_are_pythons),
        cmocka_unit_test(a_packed_view_keeps_its_pitch),
        cmocka_unit_test(a_bad_view_of_a_view_is_refused_by_calls),
        cmocka_unit_test(an_output_is_refused_exactly_if_it_overlaps_itself),
    };
    return cmocka_run_group_tests_name("views", tests, nullptr, nullptr);
}
