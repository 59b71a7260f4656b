#include "daemon/cli/device_options.hpp"

#include "daemon/common/memory_mode.hpp"
#include "daemon/common/text.hpp"
#include "daemon/selftest/trial.hpp"

#include <algorithm>

namespace jetsum {

jetsum_memory_mode chosen_mode(const Arguments &arguments) {
    if (!arguments.has("--memory")) {
        return JETSUM_MEMORY_AUTO;
    }
    for (const jetsum_memory_mode mode : {JETSUM_MEMORY_DEVICE, JETSUM_MEMORY_MAPPED, JETSUM_MEMORY_MANAGED}) {
        if (equal_ignoring_case(arguments.value("--memory"), memory_mode_name(mode))) {
            return mode;
        }
    }
    throw UsageError("--memory is device, mapped or managed, not " + in_quotes(arguments.value("--memory")));
}

std::vector<jetsum_memory_mode> modes_to_try(jetsum_memory_mode chosen, const Json &gpu) {
    if (chosen != JETSUM_MEMORY_AUTO) {
        return {chosen};
    }
    if (gpu["integrated"].text() == "true") {
        return {JETSUM_MEMORY_DEVICE, JETSUM_MEMORY_MAPPED, JETSUM_MEMORY_MANAGED};
    }
    return {JETSUM_MEMORY_DEVICE, JETSUM_MEMORY_MAPPED};
}

std::vector<std::string> chosen_kernels(const Arguments &arguments,
                                        const char *(*name_of)(const jetsum_kernel_info &)) {
    std::vector<std::string> names;
    for (const Workload &workload : all_workloads()) {
        if (names.empty() || names.back() != name_of(workload.kernel)) {
            names.emplace_back(name_of(workload.kernel));
        }
    }
    if (!arguments.has("--kernel")) {
        return names;
    }
    for (const std::string &name : names) {
        if (equal_ignoring_case(arguments.value("--kernel"), name)) {
            return {name};
        }
    }
    throw UsageError("--kernel is one of " + join(names, ", ") + ", not " + in_quotes(arguments.value("--kernel")));
}

} // namespace jetsum
