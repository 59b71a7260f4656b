// The simulator's own tests: keeping a rule works, and breaking it fails. Each runs in a child process, since
// a process has one board and a broken rule ends it.
#include "libcore/gpu/driver.hpp"
#include "tests/simulator/control.hpp"
#include "tests/simulator/machine.hpp"
#include "tests/simulator/specimens.hpp"

#include <algorithm>
#include <cfenv>
#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

extern "C" {
#include <cmocka.h>
}

namespace jetsum::simulator {
namespace {

constexpr unsigned threads = 64;
constexpr unsigned blocks = 5;
constexpr std::size_t count = std::size_t{threads} * blocks;
constexpr std::size_t bytes = count * sizeof(unsigned);
using Words = std::vector<unsigned>;

void require(bool holds, int line = __builtin_LINE()) {
    if (!holds) {
        std::fprintf(stderr, "the check on line %d failed\n", line);
        _exit(1);
    }
}

template <typename... Parameters>
cuda::Result call(const char *name, Parameters... parameters) {
    return driver_symbol<cuda::Result(Parameters...)>(name)(parameters...);
}

cuda::Result load(cuda::Module *module, const char *version, const char *target, int bits = 8 * sizeof(void *)) {
    char ptx[512];
    std::snprintf(ptx, sizeof ptx,
                  "// jetsum module specimens.u32\n.version %s\n.target %s\n.address_size %d\n"
                  ".visible .entry specimen(\n\t.param .align 8 .b8 specimen_param_0[%zu]\n)\n.maxntid 256, 1, 1\n"
                  "{\n\t.shared .align 4 .b8 tile[1024];\n}\n",
                  version, target, bits, sizeof(SpecimenArguments));
    return call("cuModuleLoadDataEx", module, ptx, 0, nullptr, nullptr);
}

// What the child process loads in place of the host code.
std::string executed_ptx;

std::string specimens_ptx() {
    Dl_info simulator{};
    dladdr(reinterpret_cast<void *>(driver_symbol<void()>("cuInit")), &simulator);
    const std::string path = simulator.dli_fname;
    std::ifstream file(path.substr(0, path.rfind('/')) + "/modules/specimens.ptx");
    return {std::istreambuf_iterator<char>(file), {}};
}

// A context, a stream and the specimen kernel.
struct Gpu {
    cuda::Function function = nullptr;
    cuda::Stream stream = nullptr;

    Gpu() {
        cuda::Context context = nullptr;
        cuda::Module module = nullptr;
        require(call("cuInit", 0) == 0 && call("cuCtxCreate_v2", &context, 0, 0) == 0);
        require((executed_ptx.empty()
                     ? load(&module, "4.1", "sm_32")
                     : call("cuModuleLoadDataEx", &module, executed_ptx.c_str(), 0, nullptr, nullptr)) == 0);
        require(call("cuModuleGetFunction", &function, module, "specimen") == 0);
        require(call("cuStreamCreate", &stream, cuda::stream_non_blocking) == 0);
    }

    cuda::Result launch(Specimen specimen, unsigned *words, unsigned block = threads, unsigned shared = 16) const {
        SpecimenArguments arguments{words, specimen};
        void *parameter = &arguments;
        return call("cuLaunchKernel", function, blocks, 1, 1, block, 1, 1, shared, stream, &parameter, nullptr);
    }

    cuda::Result wait() const { return call("cuStreamSynchronize", stream); }
    void attach(unsigned *words, unsigned flag) const {
        require(call("cuStreamAttachMemAsync", stream, words, std::size_t{0}, flag) == 0);
    }
};

unsigned *allocate(const char *how, std::size_t size = bytes, unsigned flags = 0) {
    unsigned *words = nullptr;
    require(call(how, &words, size, flags) == 0);
    return words;
}

void touch(const unsigned *words) {
    [[maybe_unused]] const unsigned word = *static_cast<const volatile unsigned *>(words);
}

// Runs a specimen on the words 0, 1, 2, 0, 1, 2...
Words run(Specimen specimen) {
    const Gpu gpu;
    unsigned *words = allocate("cuMemHostAlloc", bytes + sizeof(unsigned));
    for (std::size_t index = 0; index < count; ++index) {
        words[index] = index % 3;
    }
    words[count] = 0;
    require(gpu.launch(specimen, words) == 0 && gpu.wait() == 0);
    return {words, words + count};
}

void kernels_compute() {
    const Words sums = run(Specimen::sum_block);
    require(sums[0] == 63 && sums[63] == 63 && sums[64] == 64 && sums[191] == 65);
    const Words scans = run(Specimen::scan_warp);
    require(scans[4] == (4 | 2 << 8 | 2 << 16 | 11 << 24) && scans[31] == (31 | 1 << 8 | 2 << 16 | 11 << 24));
    require(run(Specimen::wait_for_last_warp) == Words(count, 7));
    std::fesetround(FE_UPWARD);
    require(run(Specimen::halve_smallest_normal)[1] == 0x00400000 && std::fegetround() == FE_UPWARD);
}

void careless_kernels_give_wrong_results() {
    require(run(Specimen::sum_block_without_barrier) != run(Specimen::sum_block));
    require(run(Specimen::read_unwritten_shared) == Words(count, poison_word));
    Words tickets = run(Specimen::take_tickets);
    require(tickets != run(Specimen::take_tickets));
    std::sort(tickets.begin(), tickets.end());
    require(std::unique(tickets.begin(), tickets.end()) == tickets.end() && tickets.back() == count - 1);
}

void streams_are_lazy() {
    const Gpu first;
    const Gpu second;
    unsigned *device = allocate("cuMemAlloc_v2");
    unsigned *pinned = allocate("cuMemHostAlloc");
    Words pageable(count, 5);
    pinned[0] = 1;
    require(call("cuMemcpyHtoDAsync_v2", device, pinned, bytes, first.stream) == 0);
    pinned[0] = 2; // too early
    require(call("cuMemcpyHtoDAsync_v2", device + 1, pageable.data(), sizeof(unsigned), first.stream) == 0);
    pageable[0] = 6; // allowed
    require(first.launch(Specimen::increment, device) == 0);
    require(call("cuStreamQuery", second.stream) == 0);
    require(call("cuMemcpyDtoHAsync_v2", pageable.data(), device, bytes, second.stream) == 0);
    require(pageable[0] == poison_word);

    cuda::Event event = nullptr;
    require(call("cuEventCreate", &event, 0) == 0 && call("cuEventRecord", event, first.stream) == 0);
    require(call("cuStreamQuery", first.stream) == cuda::not_ready);
    require(call("cuStreamWaitEvent", second.stream, event, 0) == 0);
    require(call("cuMemcpyDtoHAsync_v2", pageable.data(), device, bytes, second.stream) == 0);
    require(pageable[0] == 3 && pageable[1] == 6);
    require(counters().bytes_to_device == bytes + 4 && counters().bytes_to_host == 2 * bytes);
    require(counters().launches == 1 && counters().live_allocations == 2 && counters().live_handles == 5);
}

void managed_memory_in_turn() {
    const Gpu gpu;
    unsigned *used = allocate("cuMemAllocManaged", bytes, cuda::attach_host);
    unsigned *idle = allocate("cuMemAllocManaged", bytes, cuda::attach_host);
    used[0] = 1;
    gpu.attach(used, cuda::attach_single);
    require(gpu.launch(Specimen::increment, used) == 0);
    touch(idle);
    gpu.attach(used, cuda::attach_host);
    require(gpu.wait() == 0 && used[0] == 2);
}

void touch_attached_memory() {
    const Gpu gpu;
    unsigned *words = allocate("cuMemAllocManaged", bytes, cuda::attach_host);
    gpu.attach(words, cuda::attach_single);
    gpu.launch(Specimen::increment, words);
    gpu.attach(words, cuda::attach_host);
    touch(words);
}

void touch_unused_global_memory() {
    const Gpu gpu;
    unsigned *unused = allocate("cuMemAllocManaged", bytes, cuda::attach_global);
    gpu.launch(Specimen::increment, allocate("cuMemAlloc_v2"));
    touch(unused);
}

void launch_on_unattached_memory() {
    const Gpu gpu;
    gpu.launch(Specimen::increment, allocate("cuMemAllocManaged", bytes, cuda::attach_host));
    gpu.wait();
}

[[maybe_unused]] void launch_on_pageable_memory() {
    Words words(count);
    const Gpu gpu;
    gpu.launch(Specimen::increment, words.data());
    gpu.wait();
}

void touch_device_memory() {
    const Gpu gpu;
    touch(allocate("cuMemAlloc_v2"));
}

template <std::size_t missing_bytes>
void overrun_allocation() {
    const Gpu gpu;
    unsigned *words = allocate("cuMemAlloc_v2", bytes - missing_bytes);
    gpu.launch(Specimen::increment, words);
    call("cuMemFree_v2", words);
}

void call_without_context() {
    const Gpu gpu;
    call("cuCtxPopCurrent_v2", nullptr);
    gpu.wait();
}

void use_destroyed_stream() {
    const Gpu gpu;
    call("cuStreamDestroy_v2", gpu.stream);
    gpu.wait();
}

void tk1_limits() {
    const Gpu gpu;
    cuda::Module module = nullptr;
    int value = 0;
    unsigned *words = allocate("cuMemAlloc_v2");
    require(driver_symbol<void()>("cuDevicePrimaryCtxRetain") == nullptr);
    require(call("cuDeviceGetAttribute", &value, cuda::host_register_supported, 0) == cuda::invalid_value);
    require(call("cuMemHostRegister_v2", &value, sizeof value, 0) == cuda::not_supported);
    require(load(&module, "6.3", "sm_32") != 0 && load(&module, "4.1", "sm_53") != 0);
    require(load(&module, "4.1", "sm_32", sizeof(void *) == 8 ? 32 : 64) != 0);
    require(gpu.launch(Specimen::increment, words, 288) == cuda::invalid_value);
    require(gpu.launch(Specimen::increment, words, threads, 47 * 1024 + 1) == cuda::invalid_value);
    require(gpu.launch(Specimen::increment, words, threads, 47 * 1024) == 0);
    require(call("cuMemsetD8Async", words, 0, bytes + 1, gpu.stream) == cuda::invalid_value);
}

void orin_registers_memory() {
    const Gpu gpu;
    Words words(count);
    require(driver_symbol<void()>("cuDevicePrimaryCtxRetain") != nullptr);
    require(call("cuMemHostRegister_v2", "read-only", std::size_t{9}, 0) == cuda::invalid_value);
    require(call("cuMemHostRegister_v2", words.data(), bytes, 0) == 0);
    require(call("cuMemHostRegister_v2", &words[1], bytes / 2, 0) == cuda::host_memory_already_registered);
    require(gpu.launch(Specimen::increment, words.data()) == 0 && gpu.wait() == 0 && words[0] == 1);
}

void faults_are_injected() {
    inject("stub");
    require(call("cuInit", 0) == cuda::stub_library);
    inject("no_device");
    require(call("cuInit", 0) == cuda::no_device);
    inject("stale_mapped");
    require(run(Specimen::increment)[2] == 1);
    const Gpu gpu;
    cuda::Module module = nullptr;
    inject("no_compiler");
    require(load(&module, "4.1", "sm_32") == cuda::jit_compiler_not_found);
    inject("out_of_memory:2");
    unsigned *words = allocate("cuMemAlloc_v2");
    require(call("cuMemAlloc_v2", &words, bytes) == cuda::out_of_memory);
    if (fork() == 0) {
        _exit(gpu.wait());
    }
    int status = 0;
    require(wait(&status) > 0 && WEXITSTATUS(status) == cuda::not_initialized);
    inject("sticky:2");
    require(gpu.launch(Specimen::increment, words) == 0 && gpu.wait() == 0);
    require(gpu.launch(Specimen::increment, words) == 0 && gpu.wait() == cuda::illegal_address);
    require(call("cuMemFree_v2", words) == cuda::illegal_address);
}

template <void (*body)()>
void as_ptx() {
    executed_ptx = specimens_ptx();
    require(!executed_ptx.empty());
    body();
}

template <Specimen specimen>
void run_only() {
    run(specimen);
}

// With this statement at the kernel's start.
void run_ptx_with(const char *statement) {
    executed_ptx = specimens_ptx();
    executed_ptx.insert(executed_ptx.find('{', executed_ptx.find(".entry")) + 1, statement);
    run(Specimen::increment);
}

void read_unwritten_register() {
    run_ptx_with(
        (".reg .u32 a; .reg .pred p; setp.ne.u32 p, a, " + std::to_string(poison_word) + "; @p trap;").c_str());
}

template <int target>
void take_a_lock_in_two_lanes() {
    executed_ptx = ".version 6.3\n.target sm_" + std::to_string(target) + "\n.address_size " +
                   std::to_string(8 * sizeof(void *)) + R"(
.visible .entry specimen(.param .b32 unused) {
    .shared .u32 lock;
    .reg .u32 thread, old;
    .reg .pred idle, held;
    st.shared.u32 [lock], 0;
    bar.sync 0;
    mov.u32 thread, %tid.x;
    setp.ge.u32 idle, thread, 2;
    @idle ret;
take:
    atom.shared.cas.b32 old, [lock], 0, 1;
    setp.ne.u32 held, old, 0;
    @held bra take;
    st.shared.u32 [lock], 0;
})";
    run(Specimen::increment);
}

struct Scenario {
    const char *name;
    const char *board;
    void (*body)();
    const char *death = nullptr; // part of its last words, "" for a silent crash, or null if it must end well
};

const Scenario scenarios[] = {
    {"kernels compute", "tx2", kernels_compute},
    {"careless kernels give wrong results", "tx2", careless_kernels_give_wrong_results},
    {"streams are lazy", "discrete", streams_are_lazy},
    {"managed memory in turn", "tx2", managed_memory_in_turn},
    {"the TK1's limits", "tk1", tk1_limits},
    {"Orin registers memory", "orin", orin_registers_memory},
    {"faults are injected", "orin", faults_are_injected},
    {"a discrete GPU shares managed memory freely", "discrete", touch_unused_global_memory},
    {"touching attached memory", "tx2", touch_attached_memory, ""},
    {"touching unused global memory", "nano", touch_unused_global_memory, ""},
    {"touching device memory", "tx2", touch_device_memory, ""},
    {"launching on unattached memory", "tx2", launch_on_unattached_memory, "not attached"},
#if defined(__x86_64__) // an ARM board's addresses are too short to tell from counts
    {"launching on pageable memory", "tx2", launch_on_pageable_memory, "neither pinned"},
#endif
    {"overrunning into the guard page", "tx2", overrun_allocation<256>, "outside any allocation"},
#if !defined(__SANITIZE_ADDRESS__) // ASan gets there first
    {"overrunning by a word", "tx2", overrun_allocation<4>, "past the end"},
#endif
    {"calling without a context", "tx2", call_without_context, "no current context"},
    {"using a destroyed stream", "tx2", use_destroyed_stream, "does not exist"},
    {"skipping a barrier", "tx2", run_only<Specimen::skip_barrier>, "never reach"},
    {"splitting a barrier", "tx2", run_only<Specimen::split_barrier>, "diverged"},
    {"skipping a shuffle", "tx2", run_only<Specimen::skip_shuffle>, "never reach"},
    {"spinning for ever", "tx2", run_only<Specimen::spin_for_ever>, "endless spin"},
    {"a misaligned load", "tx2", run_only<Specimen::load_misaligned>, "misaligned"},
    {"overrunning shared memory", "tx2", run_only<Specimen::overrun_shared>, "outside any allocation"},

    {"PTX: kernels compute", "tx2", as_ptx<kernels_compute>},
    {"PTX: careless kernels give wrong results", "tx2", as_ptx<careless_kernels_give_wrong_results>},
    {"PTX: launching on unattached memory", "tx2", as_ptx<launch_on_unattached_memory>, "not attached"},
    {"PTX: overrunning by a byte", "tx2", as_ptx<overrun_allocation<1>>, "thread 63 of 64: an access outside"},
    {"PTX: skipping a barrier", "tx2", as_ptx<run_only<Specimen::skip_barrier>>, "never reach"},
    {"PTX: splitting a barrier", "tx2", as_ptx<run_only<Specimen::split_barrier>>, "diverged"},
    {"PTX: skipping a shuffle", "tx2", as_ptx<run_only<Specimen::skip_shuffle>>, "never reach"},
    {"PTX: spinning for ever", "tx2", as_ptx<run_only<Specimen::spin_for_ever>>, "endless spin"},
    {"PTX: waiting for a lane on a TX2", "tx2", take_a_lock_in_two_lanes<62>, "endless spin"},
    {"PTX: waiting for a lane on an Orin", "orin", take_a_lock_in_two_lanes<72>},
    {"PTX: registers start as poison", "tx2", read_unwritten_register},
    {"PTX: overrunning shared memory", "tx2", as_ptx<run_only<Specimen::overrun_shared>>, "outside any"},
    {"PTX: a misaligned load", "tx2", [] { run_ptx_with(".local .b64 a[2]; ld.local.b64 _, [a+4];"); }, "misaligned"},
    {"PTX: overrunning local memory", "tx2", [] { run_ptx_with(".local .b32 a; st.local.b32 [a+4], 0;"); }, "outside"},
    {"PTX: an unknown opcode", "tx2", [] { run_ptx_with("sad.u32 _, 1, 2, 3;"); }, "know the opcode: sad.u32"},
    {"PTX: a sum that may be fused", "tx2", [] { run_ptx_with(".reg .f32 a; add.f32 a, a, a;"); }, "opcode: add.f32"},
    {"PTX: an unknown label", "tx2", [] { run_ptx_with("{ inner: } bra inner;"); }, "unknown label: inner"},
    {"PTX: a label twice", "tx2", [] { run_ptx_with("twice: twice:"); }, "second label"},
    {"PTX: a register twice", "tx2", [] { run_ptx_with(".reg .b32 a; .reg .b64 a;"); }, "second declaration"},
};

void play(void **state) {
    const Scenario &scenario = *static_cast<const Scenario *>(*state);
    std::FILE *log = std::tmpfile();
    const pid_t child = fork();
    if (child == 0) {
        const rlimit no_core{0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        std::signal(SIGSEGV, SIG_DFL);
        dup2(fileno(log), STDERR_FILENO);
        setenv("JETSUM_SIMULATE", scenario.board, 1);
        require(is_present());
        scenario.body();
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    std::string said(4096, '\0');
    std::rewind(log);
    said.resize(std::fread(said.data(), 1, said.size(), log));
    std::fclose(log);

    bool as_expected = status == 0;
    if (scenario.death != nullptr) {
        const bool segfault = WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV;
        as_expected = *scenario.death == '\0' ? segfault : status != 0 && said.find(scenario.death) != said.npos;
    }
    if (!as_expected) {
        fail_msg("wait status %#x, after: %s", status, said.c_str());
    }
}

} // namespace
} // namespace jetsum::simulator

int main() {
    using namespace jetsum::simulator;
    CMUnitTest tests[std::size(scenarios)];
    for (std::size_t index = 0; index < std::size(scenarios); ++index) {
        tests[index] = {scenarios[index].name, play, nullptr, nullptr, const_cast<Scenario *>(&scenarios[index])};
    }
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
