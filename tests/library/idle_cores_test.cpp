// The default number of threads when all cores but one are offline. This program takes the place of two of the C
// library's functions, to answer as such a board's kernel does.
#include "tests/support/calibrations.hpp"
#include "tests/support/simulated.hpp"

#include <cstdio>
#include <sched.h>
#include <string>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

using namespace jetsum::testing;

namespace {

const char *machine = "";

} // namespace

extern "C" int uname(utsname *system) noexcept {
    *system = {};
    std::snprintf(system->machine, sizeof system->machine, "%s", machine);
    return 0;
}

extern "C" int sched_getaffinity(pid_t /*thread*/, size_t bytes, cpu_set_t *mask) noexcept {
    CPU_ZERO_S(bytes, mask);
    CPU_SET_S(0, bytes, mask);
    return 0;
}

namespace {

Context default_context() {
    return make_context({0, JETSUM_BACKEND_CPU, JETSUM_MEMORY_AUTO, 0, 0, 0});
}

// The real mask, if it is of a board's size.
int cpus_allowed() {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    assert_true(syscall(SYS_sched_getaffinity, 0, sizeof mask, &mask) > 0);
    if (CPU_COUNT(&mask) < 2 || CPU_COUNT(&mask) != sysconf(_SC_NPROCESSORS_CONF) || CPU_COUNT(&mask) > 32) {
        skip();
    }
    return CPU_COUNT(&mask);
}

void an_idle_tk1_counts_its_sleeping_cores(void ** /*state*/) {
    machine = "armv7l";
    const int cpus = cpus_allowed();
    const Context context = default_context();
    assert_int_equal(device_info(context.get()).cpu_threads, cpus);
    assert_contains(calibration_info(context.get()).path, (".threads-" + std::to_string(cpus) + ".").c_str());
}

void a_pinned_program_on_a_tk1_still_gets_one(void ** /*state*/) {
    machine = "armv7l";
    const auto pinned = [] {
        cpu_set_t mask;
        CPU_ZERO(&mask);
        CPU_SET(sched_getcpu(), &mask);
        assert_int_equal(sched_setaffinity(0, sizeof mask, &mask), 0);
        assert_int_equal(device_info(default_context().get()).cpu_threads, 1);
    };
    assert_int_equal(signal_from_child(pinned), 0);
}

void cores_that_a_power_mode_turns_off_do_not_count(void ** /*state*/) {
    machine = "aarch64";
    assert_int_equal(device_info(default_context().get()).cpu_threads, 1);
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_tk1_counts_its_sleeping_cores),
        cmocka_unit_test(a_pinned_program_on_a_tk1_still_gets_one),
        cmocka_unit_test(cores_that_a_power_mode_turns_off_do_not_count),
    };
    return cmocka_run_group_tests_name("idle cores", tests, nullptr, nullptr);
}
