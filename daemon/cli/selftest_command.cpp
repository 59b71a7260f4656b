// `jetsum selftest`: every kernel in every memory mode against the CPU, as a report that fits in a message.
#include "daemon/cli/commands.hpp"
#include "daemon/cli/device_options.hpp"
#include "daemon/common/clock.hpp"
#include "daemon/common/file.hpp"
#include "daemon/common/memory_mode.hpp"
#include "daemon/common/number_text.hpp"
#include "daemon/common/text.hpp"
#include "daemon/selftest/selftest.hpp"

#include <cstdio>
#include <fcntl.h>
#include <sys/utsname.h>

namespace jetsum {
namespace {

// "" if there is no such file. Those of the device tree end in a NUL.
std::string first_line_of(const char *path) {
    const FileDescriptor file(::open(path, O_RDONLY | O_CLOEXEC));
    const std::string text = file ? read_text(file.get(), 200, path) : "";
    return text.substr(0, text.find_first_of(std::string("\n\0", 2)));
}

Json describe_system() {
    utsname names{};
    ::uname(&names);
    Json system = Json::object();
    system.set("jetsum", jetsum_version());
    system.set("linux", format("%s %s", names.release, names.machine));
    system.set("board", first_line_of("/proc/device-tree/model"));
    system.set("l4t", first_line_of("/etc/nv_tegra_release"));
    return system;
}

void print_members(const char *heading, const Json &object) {
    std::printf("%s\n", heading);
    for (const std::string &key : object.keys()) {
        if (!object[key].text().empty()) {
            std::printf("  %-19s %s\n", key.c_str(), printable(object[key].text()).c_str());
        }
    }
}

void print_check(const Json &check) {
    std::string outcome = "FAILED: " + printable(check["problem"].text());
    if (check["problem"].is_null()) {
        outcome = check["buffer_bytes_copied"].number() == 0 ? "ok, buffers not copied" : "ok";
    }
    std::printf("  %-8s %-17s %6.2f s  %s\n", check["memory"].text().c_str(), check["kernel"].text().c_str(),
                check["total_ms"].number() / 1e3, outcome.c_str());
    std::fflush(stdout);
}

double chosen_timeout(const Arguments &arguments) {
    if (!arguments.has("--timeout")) {
        return default_probe_seconds;
    }
    ParsedNumber seconds;
    if (!parse_number(arguments.value("--timeout"), seconds) || !(seconds.value > 0)) {
        throw UsageError("--timeout is a positive number of seconds, not " + in_quotes(arguments.value("--timeout")));
    }
    return seconds.value;
}

Json timed_check(const std::string &family, jetsum_memory_mode mode, double timeout) {
    const double start_ms = monotonic_milliseconds();
    Json check = check_family(family, mode, timeout);
    check.set("kernel", family).set("memory", memory_mode_name(mode));
    check.set("status", check["problem"].is_null() ? "ok" : "failed");
    return check.set("total_ms", static_cast<std::int64_t>(monotonic_milliseconds() - start_ms));
}

int run_selftest(const Arguments &arguments) {
    const bool for_people = !arguments.has("--json");
    const std::vector<std::string> families =
        chosen_kernels(arguments, [](const jetsum_kernel_info &kernel) { return kernel.family; });
    const jetsum_memory_mode chosen = chosen_mode(arguments);
    const double timeout = chosen_timeout(arguments);

    const Json system = describe_system();
    const Json gpu = survey_gpu(timeout);
    const bool has_gpu = gpu["problem"].is_null();
    const auto modes = has_gpu ? modes_to_try(chosen, gpu) : std::vector<jetsum_memory_mode>();
    if (for_people) {
        print_members("System", system);
        print_members("GPU", gpu);
        std::printf("%s\n", has_gpu ? "Kernels, against the CPU" : "There is no usable GPU, so nothing was checked.");
    }

    Json checks = Json::list();
    int failures = 0;
    for (const jetsum_memory_mode mode : modes) {
        for (const std::string &family : families) {
            const Json check = timed_check(family, mode, timeout);
            failures += check["problem"].is_null() ? 0 : 1;
            checks.push(check);
            if (for_people) {
                print_check(check);
            }
        }
    }

    if (!for_people) {
        Json report = Json::object();
        report.set("status", !has_gpu ? "no_gpu" : failures > 0 ? "failed" : "ok");
        std::printf("%s\n", report.set("system", system).set("gpu", gpu).set("checks", checks).dump().c_str());
    } else if (failures > 0) {
        std::printf("%d of %zu checks failed. Please send this report to jetsum's maintainers.\n"
                    "Until then, JETSUM_MEMORY=MODE chooses a memory mode that passed.\n",
                    failures, checks.items().size());
    } else if (has_gpu) {
        std::printf("All %zu checks passed.\n", checks.items().size());
    }
    return has_gpu && failures == 0 ? 0 : exit_failed;
}

} // namespace

Command selftest_command() {
    return {"selftest",
            "",
            "check every kernel on this machine's GPU against the CPU",
            "Each kernel is run in each memory mode that suits the GPU, in a process of its own, on data in jetsum\n"
            "buffers and in ordinary memory. Managed memory is tried on a discrete GPU only if --memory asks for it.\n"
            "The exit status is 1 if a check fails or there is no usable GPU.",
            {{"--json", nullptr, "print the report as JSON"},
             {"--kernel", "NAME", "check only this kernel"},
             {"--memory", "MODE", "check only this mode: device, mapped or managed"},
             {"--timeout", "SECONDS", "give up on a check after this long (default 120)"}},
            run_selftest};
}

} // namespace jetsum
