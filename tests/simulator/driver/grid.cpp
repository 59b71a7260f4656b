#include "tests/simulator/driver/grid.hpp"

#include "tests/simulator/driver/executor/executor.hpp"

#include <cfenv>
#include <csignal>
#include <numeric>

namespace jetsum::simulator {
namespace {

const Launch *running_launch = nullptr;

void report_crash(int signal_number) {
    if (signal_number == SIGSEGV) {
        fail_stray_access();
    }
    fail_thread("a misaligned access, or a trap");
}

// While it lives, arithmetic is a GPU's (to nearest, with subnormals), and a crash names the kernel and thread.
class KernelEnvironment {
public:
    KernelEnvironment() {
        std::fegetenv(&float_mode_);
        std::fesetenv(FE_DFL_ENV);
        struct sigaction action = {};
        action.sa_handler = report_crash;
        for (Handler &handler : handlers_) {
            sigaction(handler.signal_number, &action, &handler.previous);
        }
    }
    KernelEnvironment(const KernelEnvironment &) = delete;
    KernelEnvironment &operator=(const KernelEnvironment &) = delete;

    ~KernelEnvironment() {
        for (const Handler &handler : handlers_) {
            sigaction(handler.signal_number, &handler.previous, nullptr);
        }
        std::fesetenv(&float_mode_);
    }

private:
    struct Handler {
        int signal_number;
        struct sigaction previous;
    };
    Handler handlers_[3] = {{SIGSEGV, {}}, {SIGILL, {}}, {SIGTRAP, {}}};
    std::fenv_t float_mode_{};
};

// A step that visits every block once.
std::uint64_t scrambling_stride(std::uint64_t blocks, std::uint64_t seed) {
    std::uint64_t stride = seed % blocks;
    while (std::gcd(stride, blocks) != 1) {
        ++stride;
    }
    return stride;
}

} // namespace

Position position;

void fail_thread(const char *problem) {
    const Launch &launch = *running_launch;
    const std::string line = position.ptx_line != 0 ? ", PTX line " + std::to_string(position.ptx_line) : "";
    broken_rule("%s%s, block %u of %u, thread %u of %u: %s", launch.function->name.c_str(), line.c_str(),
                position.block, launch.blocks, position.thread, launch.threads, problem);
}

void fail_stray_access() {
    const Launch &launch = *running_launch;
    if (launch.suspect_target != nullptr) {
        broken_rule("%s: the argument at byte %u points to %s", launch.function->name.c_str(), launch.suspect_byte,
                    launch.suspect_target);
    }
    fail_thread("an access outside any allocation");
}

void run_grid(const Launch &launch, const void *arguments) {
    static std::uint64_t launches_run = 0;
    const std::uint64_t seed = (++launches_run * 0x9e3779b97f4a7c15ULL) >> 33;
    const std::uint64_t stride = scrambling_stride(launch.blocks, seed / 7);

    running_launch = &launch;
    const KernelEnvironment environment;
    const std::unique_ptr<BlockRunner> runner =
        launch.function->program ? executor::make_runner(launch, arguments) : make_host_runner(launch, arguments);
    for (std::uint64_t turn = 0; turn < launch.blocks; ++turn) {
        position = {static_cast<unsigned>((seed + turn * stride) % launch.blocks), 0, 0};
        runner->run_block((seed + turn) % 2 != 0);
    }
}

} // namespace jetsum::simulator
