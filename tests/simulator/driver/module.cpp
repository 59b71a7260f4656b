// Loading modules, after the checks that the board's PTX compiler would make.
#include "tests/simulator/driver/module.hpp"

#include "tests/simulator/driver/board.hpp"
#include "tests/simulator/driver/executor/executor.hpp"
#include "tests/simulator/driver/stream.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <fstream>

namespace jetsum::simulator {
namespace {

struct Module {
    std::vector<Function> functions;
};

using Modules = Handles<cuda::Module, Module>;

struct Verdict {
    cuda::Result code;
    const char *reason;
};

Verdict judge(const Ptx &ptx) {
    if (ptx.version == 0 || ptx.target == 0) {
        return {cuda::invalid_ptx, "the text is not PTX"};
    }
    if (ptx.version > board().newest_ptx) {
        const bool has_own_code = board().driver_version >= 11010;
        return {has_own_code ? cuda::unsupported_ptx_version : cuda::invalid_ptx, "the PTX version is too new"};
    }
    if (ptx.target > board().compute_capability) {
        return {cuda::no_binary_for_gpu, "the PTX is for a later chip"};
    }
    if (ptx.address_size != 8 * sizeof(cuda::Pointer)) {
        return {cuda::invalid_ptx, "the PTX address size is not the host's"};
    }
    for (const Routine &routine : ptx.routines) {
        if (routine.static_shared_bytes > max_shared_bytes_per_block) {
            return {cuda::invalid_ptx, "a kernel uses too much shared memory"};
        }
        if (routine.is_kernel && !routine.parameters.empty() && routine.parameters[0].bytes > 4096) {
            return {cuda::invalid_ptx, "a kernel's arguments are larger than 4096 bytes"};
        }
    }
    return {cuda::success, ""};
}

void write_error_log(const char *reason, unsigned option_count, const int *options, void *const *values) {
    char *log = nullptr;
    std::size_t capacity = 0;
    for (unsigned index = 0; index < option_count; ++index) {
        if (options[index] == cuda::jit_error_log_buffer) {
            log = static_cast<char *>(values[index]);
        } else if (options[index] == cuda::jit_error_log_buffer_size) {
            capacity = reinterpret_cast<std::uintptr_t>(values[index]);
        }
    }
    if (log != nullptr) {
        std::snprintf(log, capacity, "%s", reason);
    }
}

// It stays open for good, so that a debugger or a sanitizer can name its functions at any time.
void *open_host_code(const std::string &module_name) {
    Dl_info simulator{};
    dladdr(&totals, &simulator);
    std::string path = simulator.dli_fname;
    path.erase(path.rfind('/') + 1);
    path += "modules/" + module_name + ".so";
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        broken_rule("no host code for module \"%s\" (run \"make simulator\"): %s", module_name.c_str(), dlerror());
    }
    return library;
}

bool executes_every_module() {
    const char *setting = std::getenv("JETSUM_SIMULATE_CODE");
    const std::string code = setting != nullptr ? setting : "";
    if (!code.empty() && code != "host" && code != "ptx") {
        broken_rule("JETSUM_SIMULATE_CODE=%s is neither host nor ptx", setting);
    }
    return code == "ptx";
}

std::shared_ptr<Module> link_module(const Ptx &ptx) {
    auto module = std::make_shared<Module>();
    for (const Routine &routine : ptx.routines) {
        if (routine.is_kernel) {
            Function &function = module->functions.emplace_back();
            function.name = routine.name;
            if (routine.parameters.size() != 1) {
                broken_rule("kernel %s does not take one struct", function.name.c_str());
            }
            function.argument_bytes = routine.parameters[0].bytes;
            function.max_threads = routine.max_threads;
            function.static_shared_bytes = routine.static_shared_bytes;
            function.target = ptx.target;
        }
    }
    if (ptx.module_name.empty() || executes_every_module()) {
        const auto programs = executor::translate(ptx);
        for (Function &function : module->functions) {
            function.program = programs.at(function.name);
        }
        return module;
    }
    void *library = open_host_code(ptx.module_name);
    for (Function &function : module->functions) {
        function.prepare = reinterpret_cast<Prepare *>(dlsym(library, "jetsum_simulator_prepare"));
        function.kernel = reinterpret_cast<Kernel *>(dlsym(library, function.name.c_str()));
        if (function.kernel == nullptr) {
            broken_rule("kernel %s has no host code", function.name.c_str());
        }
    }
    return module;
}

// $JETSUM_SIMULATE_EDIT is "OLD=>NEW", and plants a fault in the text, to show which tests would notice it.
std::string with_planted_edit(std::string text) {
    const char *edit = std::getenv("JETSUM_SIMULATE_EDIT");
    if (edit == nullptr || *edit == '\0') {
        return text;
    }
    const char *arrow = std::strstr(edit + 1, "=>");
    if (arrow == nullptr) {
        broken_rule("JETSUM_SIMULATE_EDIT=%s is not OLD=>NEW", edit);
    }
    const std::string old_text(edit, arrow);
    const std::string new_text(arrow + 2);
    for (auto at = text.find(old_text); at != std::string::npos; at = text.find(old_text, at + new_text.size())) {
        text.replace(at, old_text.size(), new_text);
    }
    return text;
}

// $JETSUM_SIMULATE_SAVE is a folder that gets the text of each module, for a real compiler.
void save_if_asked(const std::string &text, const Ptx &ptx) {
    const char *folder = std::getenv("JETSUM_SIMULATE_SAVE");
    const auto kernel =
        std::find_if(ptx.routines.begin(), ptx.routines.end(), [](const Routine &one) { return one.is_kernel; });
    if (folder != nullptr && kernel != ptx.routines.end()) {
        std::ofstream(std::string(folder) + "/" + std::string(kernel->name) + "." +
                      std::to_string(std::hash<std::string>()(text)) + ".ptx")
            << text;
    }
}

} // namespace

const Function &find_function(cuda::Function handle) {
    for (const auto &entry : Modules::all()) {
        for (const Function &function : entry.second->functions) {
            if (&function == reinterpret_cast<const Function *>(handle)) {
                return function;
            }
        }
    }
    broken_rule("a kernel was used that is in no loaded module");
}

JETSUM_DRIVER_CALL cuModuleLoadDataEx(cuda::Module *handle, const void *text, unsigned option_count, int *options,
                                      void **values) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    if (fault_strikes("no_compiler")) {
        return cuda::jit_compiler_not_found;
    }
    const std::string source = with_planted_edit(static_cast<const char *>(text));
    const Ptx ptx(source);
    save_if_asked(source, ptx);
    const Verdict verdict = judge(ptx);
    if (verdict.code != cuda::success) {
        write_error_log(verdict.reason, option_count, options, values);
        return refuse(verdict.code, "module %s: %s", ptx.module_name.c_str(), verdict.reason);
    }
    *handle = Modules::add(link_module(ptx));
    ++totals.modules_loaded;
    return cuda::success;
}

JETSUM_DRIVER_CALL cuModuleUnload(cuda::Module handle) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    Modules::get(handle);
    const cuda::Result result = finish_all_streams();
    Modules::remove(handle);
    return result;
}

JETSUM_DRIVER_CALL cuModuleGetFunction(cuda::Function *handle, cuda::Module module, const char *name) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    for (Function &function : Modules::get(module)->functions) {
        if (function.name == name) {
            *handle = reinterpret_cast<cuda::Function>(&function);
            return cuda::success;
        }
    }
    return cuda::not_found;
}

} // namespace jetsum::simulator
