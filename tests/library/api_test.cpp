// The rules that hold for the whole C API.
#include "tests/support/random.hpp"
#include "tests/support/short_calls.hpp"
#include "tests/support/simulated.hpp"

#include <cfenv>
#include <csignal>
#include <limits>
#include <sched.h>
#include <thread>
#include <unistd.h>

using namespace jetsum;
using namespace jetsum::testing;

namespace {

jetsum_status try_sum(jetsum_context *context, const jetsum_array &x) {
    jetsum_number sum = {};
    return jetsum_reduce(context, JETSUM_REDUCE_SUM, &x, nullptr, &sum);
}

void a_malformed_view_is_refused_by_name(void ** /*state*/) {
    const Context context = make_context(JETSUM_BACKEND_CPU);
    f32 values[4] = {};
    const auto check = [&](const char *text, const auto &spoil) {
        jetsum_array view = jetsum_matrix(values, JETSUM_F32, 2, 2, 0);
        spoil(view);
        assert_refused(try_sum(context.get(), view), text);
    };
    check("x has the unknown dtype 0", [](jetsum_array &view) { view.dtype = 0; });
    check("x has rank 0", [](jetsum_array &view) { view.rank = 0; });
    check("x has rank 5", [](jetsum_array &view) { view.rank = 5; });
    check("x has the unknown location 9", [](jetsum_array &view) { view.location = 9; });
    check("x has the negative length -2", [](jetsum_array &view) { view.shape[1] = -2; });
    check("x has too many elements", [](jetsum_array &view) { view.shape[0] = view.shape[1] = i64(1) << 32; });
    check("x reaches further", [](jetsum_array &view) { view.strides[0] = std::numeric_limits<i64>::min(); });
    check("its data is NULL", [](jetsum_array &view) { view.data = nullptr; });
    check("none of this context's mirrors", [](jetsum_array &view) { view.location = JETSUM_LOCATION_MIRROR; });

    jetsum_array repeating = jetsum_matrix(values, JETSUM_F32, 2, 2, 0);
    repeating.strides[1] = sizeof(f32);
    assert_ok(try_sum(context.get(), repeating));
    assert_refused(add_to(context.get(), repeating, repeating), "result is an output, but its strides (0, 4)");
}

void null_is_an_error_except_to_destroy(void ** /*state*/) {
    const Context context = make_context(JETSUM_BACKEND_CPU);
    const jetsum_array empty = jetsum_vector(nullptr, JETSUM_U8, 0);
    assert_refused(jetsum_context_create(nullptr, nullptr), "context is NULL");
    assert_refused(try_sum(nullptr, empty), "context is NULL");
    assert_refused(jetsum_reduce(context.get(), JETSUM_REDUCE_SUM, &empty, nullptr, nullptr), "result is NULL");
    assert_refused(jetsum_get_device_info(context.get(), nullptr), "info is NULL");
    assert_refused(jetsum_buffer_end_cpu_access(nullptr), "buffer is NULL");
    assert_refused(jetsum_mirror_zero(nullptr), "mirror is NULL");
    assert_refused(jetsum_stream_wait(nullptr), "stream is NULL");
    assert_refused(jetsum_reducer_add(nullptr, &empty, nullptr), "reducer is NULL");
    jetsum_context_destroy(nullptr);
    jetsum_buffer_destroy(nullptr);
    jetsum_mirror_destroy(nullptr);
    jetsum_stream_destroy(nullptr);
    jetsum_reducer_destroy(nullptr);
}

void bad_options_are_refused(void ** /*state*/) {
    const auto check = [](const char *text, jetsum_context_options options) {
        jetsum_context *context = nullptr;
        assert_refused(jetsum_context_create(&options, &context), text);
    };
    constexpr size_t size = sizeof(jetsum_context_options);
    check("struct_size is 0", {0, 0, 0, 0, 0, 0});
    check("unknown back end 3", {size, 3, 0, 0, 0, 0});
    check("unknown memory mode 4", {size, 0, 4, 0, 0, 0});
    check("device is -1", {size, 0, 0, -1, 0, 0});
    check("threads is -1", {size, 0, 0, 0, -1, 0});
    check("staging_bytes is 1", {size, 0, 0, 0, 0, 1});

    const Context context = make_context(JETSUM_BACKEND_CPU);
    jetsum_buffer *buffer = nullptr;
    assert_refused(jetsum_warm_up(context.get(), "red", 0), "no kernel named \"red\"");
    assert_fails(jetsum_buffer_create(context.get(), ~u64(0), &buffer), JETSUM_ERROR_OUT_OF_MEMORY, "address");
}

void programs_older_and_newer_than_the_library_work(void ** /*state*/) {
    const jetsum_context_options older = {offsetof(jetsum_context_options, memory), JETSUM_BACKEND_CPU, -1, -1, -1, 1};
    struct {
        jetsum_context_options known;
        i64 added;
    } newer = {{sizeof newer, JETSUM_BACKEND_CPU, 0, 0, 0, 0}, 1};
    jetsum_context *context = nullptr;
    assert_refused(jetsum_context_create(&newer.known, &context), "does not have");
    newer.added = 0;
    assert_ok(jetsum_context_create(&newer.known, &context));
    jetsum_context_destroy(context);
    assert_ok(jetsum_context_create(&older, &context));

    assert_ok(try_sum(context, jetsum_vector(nullptr, JETSUM_U8, 0)));
    jetsum_timing shorter = {};
    shorter.struct_size = offsetof(jetsum_timing, gpu_calls);
    shorter.gpu_calls = 77;
    assert_ok(jetsum_get_last_timing(context, &shorter));
    assert_int_equal(shorter.cpu_calls, 1);
    assert_int_equal(shorter.gpu_calls, 77);
    jetsum_context_destroy(context);
}

void each_thread_has_its_own_last_error(void ** /*state*/) {
    assert_refused(jetsum_mirror_zero(nullptr), "mirror");
    std::thread([] { jetsum_stream_wait(nullptr); }).join();
    assert_string_equal(jetsum_last_error(), "mirror is NULL");
    assert_string_equal(jetsum_status_name(JETSUM_ERROR_DEVICE_LOST), "device_lost");
    assert_string_equal(jetsum_status_name(-1), "unknown");
}

void flush_subnormals_to_zero() {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040U);
#elif defined(__aarch64__)
    asm volatile("mrs x0, fpcr; orr x0, x0, 0x1000000; msr fpcr, x0" ::: "x0");
#else
    asm volatile("vmrs r0, fpscr\n orr r0, r0, #0x1000000\n vmsr fpscr, r0" ::: "r0");
#endif
}

void the_callers_float_mode_is_ignored_and_kept(void ** /*state*/) {
    const std::vector<f32> x = Random(1).values<f32>(200000, 0, 1e-37);
    const auto results = [&] {
        const Context context = make_context(JETSUM_BACKEND_CPU);
        std::vector<f32> y(x.size());
        const jetsum_array views[] = {view_of(x), view_of(y)};
        assert_ok(jetsum_axpy(context.get(), 0.1, &views[0], &views[1], &views[1]));
        return std::make_pair(y, sum_of(context.get(), views[1]));
    };
    const auto expected = results();
    const auto in_another_mode = [&] {
        std::fesetround(FE_UPWARD);
        flush_subnormals_to_zero();
        const auto found = results();
        assert_same_bits(found.first, expected.first);
        assert_same_bits(found.second, expected.second);
        assert_int_equal(std::fegetround(), FE_UPWARD);
        volatile f32 smallest_normal = std::numeric_limits<f32>::min();
        assert_int_equal(bit_cast<u32>(smallest_normal / 2), 0);
    };
    assert_int_equal(signal_from_child(in_another_mode), 0);
}

void threads_follow_the_affinity_mask(void ** /*state*/) {
    const auto pinned = [] {
        cpu_set_t mask;
        sched_getaffinity(0, sizeof mask, &mask);
        const auto threads = [] {
            return device_info(make_context({0, JETSUM_BACKEND_CPU, 0, 0, 0, 0}).get()).cpu_threads;
        };
        assert_int_equal(threads(), CPU_COUNT(&mask));
        CPU_ZERO(&mask);
        CPU_SET(sched_getcpu(), &mask);
        sched_setaffinity(0, sizeof mask, &mask);
        assert_int_equal(threads(), 1);
    };
    assert_int_equal(signal_from_child(pinned), 0);
}

// If one of them took it, the default action would end the process.
void the_librarys_threads_take_no_signals(void ** /*state*/) {
    const auto waits_for_its_signal = [] {
        const Context context = make_context(JETSUM_BACKEND_CPU);
        const Context stream = make_stream(context.get());
        sum_of(context.get(), view_of(std::vector<f32>(1000000, 1)));
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, SIGUSR1);
        pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
        kill(getpid(), SIGUSR1);
        int received = 0;
        assert_int_equal(sigwait(&wanted, &received), 0);
    };
    assert_int_equal(signal_from_child(waits_for_its_signal), 0);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_view_is_refused_by_name),
        cmocka_unit_test(null_is_an_error_except_to_destroy),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(programs_older_and_newer_than_the_library_work),
        cmocka_unit_test(each_thread_has_its_own_last_error),
        cmocka_unit_test(the_callers_float_mode_is_ignored_and_kept),
        cmocka_unit_test(threads_follow_the_affinity_mask),
        cmocka_unit_test(the_librarys_threads_take_no_signals),
    };
    return cmocka_run_group_tests_name("C API", tests, nullptr, nullptr);
}
