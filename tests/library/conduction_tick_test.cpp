// What a controller's tick costs, as the simulated driver and the heap count it.
#include "tests/kernels/conduction_reference.hpp"
#include "tests/support/library_allocations.hpp"
#include "tests/support/simulated.hpp"

using namespace jetsum;
using namespace jetsum::testing;
using simulator::counters;
using simulator::Counters;

namespace {

// Each takes the series, implicit steps and a steady state, under new loads.
class Ticks {
public:
    explicit Ticks(jetsum_context *context)
        : context_(context), problem_({20, 15}, 3, true, random_), model_(problem_.model_on(context, JETSUM_F32)),
          source_(context, in_buffer, problem_.source, problem_.cells), ramp_("q * t * x", {{"q", source_.view()}}) {}

    void take(double wall) {
        const double point[] = {1, 1};
        const jetsum_conduction_options options = {sizeof options, 0.05, 0, 1, point, &probe_, nullptr, nullptr};
        jetsum_conduction_result result = {};
        result.struct_size = sizeof result;
        jetsum_conduction_loads loads = problem_.loads({0, source_.view(), nullptr});
        loads.walls[JETSUM_X_LOW].is_fixed = 1;
        loads.walls[JETSUM_X_LOW].value.value = wall;
        assert_ok(jetsum_conduction_advance(context_, model_.get(), 0.01, &loads, &options, &result));
        assert_int_equal(result.iterations, 0);
        loads.source = {0, nullptr, ramp_.get()};
        assert_ok(jetsum_conduction_advance(context_, model_.get(), 1e-4, &loads, &options, &result));
        assert_true(result.iterations > 0);
        assert_ok(jetsum_conduction_solve(context_, model_.get(), &loads, &options, &result));
        assert_within(probe_, wall, 1);
    }

private:
    jetsum_context *context_;
    Random random_{1};
    HeatProblem problem_;
    ConductionModel model_;
    Placed source_;
    Formula ramp_;
    double probe_ = 0;
};

void a_tick_on_the_cpu_allocates_nothing(void ** /*state*/) {
    const Context context = make_context(JETSUM_BACKEND_CPU);
    Ticks ticks(context.get());
    assert_int_equal(allocations_in([&] { ticks.take(10); }).count > 0, can_count_allocations);
    assert_int_equal(allocations_in([&] { ticks.take(20); }).count, 0);
}

void a_tick_on_a_board_allocates_nothing_and_copies_nothing_back(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        Ticks ticks(context.get());
        ticks.take(10);
        const Counters before = counters();
        assert_int_equal(allocations_in([&] { ticks.take(20); }).count, 0);
        assert_int_equal(counters().allocations, before.allocations);
        const bool first_slept_now = before.sleeps == 0 && counters().sleeps > 0; // which takes an event
        assert_int_equal(counters().live_handles, before.live_handles + (first_slept_now ? 1 : 0));
        assert_int_equal(counters().modules_loaded, before.modules_loaded);
        assert_int_equal(counters().attachments, before.attachments);
        assert_int_equal(counters().bytes_to_host, before.bytes_to_host);
    });
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_tick_on_a_board_allocates_nothing_and_copies_nothing_back),
        cmocka_unit_test(a_tick_on_the_cpu_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
