// A loaded module's kernels. They run as host code, from modules/NAME.so beside the simulator, or through the PTX
// executor: always for generated code, and for every module if $JETSUM_SIMULATE_CODE is "ptx".
#pragma once

#include "tests/simulator/driver/handles.hpp"
#include "tests/simulator/machine.hpp"

#include <string>

namespace jetsum::simulator {

namespace executor {
struct Program;
}

struct Function {
    std::string name;
    unsigned argument_bytes = 0;
    unsigned max_threads = 0; // 0 if it has no launch bound
    unsigned static_shared_bytes = 0;
    int target = 0;

    std::shared_ptr<const executor::Program> program; // or else the host code below
    Kernel *kernel = nullptr;
    Prepare *prepare = nullptr;
};

const Function &find_function(cuda::Function handle);

} // namespace jetsum::simulator
