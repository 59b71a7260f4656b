// Runs a kernel, one block after another: as code compiled for the host, or from its PTX.
//
// The schedule is legal but unkind, so that a missing barrier shows. The order of blocks differs from launch
// to launch, threads start in rising or in falling order, and a warp runs as far ahead as it can.
#pragma once

#include "tests/simulator/driver/module.hpp"

namespace jetsum::simulator {

struct Launch {
    const Function *function;
    unsigned blocks;
    unsigned threads;
    unsigned shared_bytes;
    unsigned suspect_byte = 0; // of the arguments
    const char *suspect_target = nullptr;
};

void run_grid(const Launch &launch, const void *arguments);

// Where the launch has got to. The driver's lock allows only one at a time.
struct Position {
    unsigned block;
    unsigned thread;
    unsigned ptx_line; // 0 in host code
};
extern Position position;

// One of the two ways to run a launch's blocks.
class BlockRunner {
public:
    virtual ~BlockRunner() = default;
    // Runs the block that `position` names.
    virtual void run_block(bool falling) = 0;
};

// Each thread is a fiber.
std::unique_ptr<BlockRunner> make_host_runner(const Launch &launch, const void *arguments);

// These end the process, naming the kernel and the position.
[[noreturn]] void fail_thread(const char *problem);
[[noreturn]] void fail_stray_access();

constexpr const char *never_reached = "some threads wait at a barrier, shuffle or vote that the others never reach";
constexpr const char *diverged = "threads have diverged: they wait at different barriers, shuffles or votes";
constexpr const char *endless_spin = "an endless spin; note that a block may not wait for one that has not started, "
                                     "nor a lane for its own warp before sm_70";

} // namespace jetsum::simulator
