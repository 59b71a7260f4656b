// The scheduler of the threads of a kernel compiled for the host, with their barriers and warp exchanges.
#include "kernels/common/portable.hpp"
#include "tests/simulator/driver/board.hpp"
#include "tests/simulator/driver/fiber.hpp"
#include "tests/simulator/driver/grid.hpp"
#include "tests/simulator/driver/pages.hpp"

namespace jetsum::simulator {
namespace {

constexpr unsigned warp_size = 32;
constexpr std::size_t stack_bytes = 128 * 1024;
constexpr unsigned max_pauses_per_block = 1U << 26;

// The threads that can run, in the order in which they will.
class ReadyThreads {
public:
    bool empty() const { return first_ == end_; }
    void push_front(unsigned thread) { ring_[--first_ % max_threads_per_block] = thread; }
    void push_back(unsigned thread) { ring_[end_++ % max_threads_per_block] = thread; }
    unsigned pop_front() { return ring_[first_++ % max_threads_per_block]; }

private:
    unsigned ring_[max_threads_per_block] = {};
    unsigned first_ = 0;
    unsigned end_ = 0;
};

// Where a warp or the block gathers.
struct Meeting {
    unsigned arrived = 0;
    int purpose = 0; // the barrier's line, or the warp's operation
};

struct Warp {
    Meeting meeting;
    // Two sets, used in turn: a lane may give its next word while others have yet to read this one.
    unsigned words[2][warp_size] = {};
    unsigned exchanges = 0;
};

// The launch that is running. The driver's lock allows only one.
struct Running {
    Machine machine{};
    const Launch *launch = nullptr;
    const void *arguments = nullptr;
    Fiber host;
    Fiber threads[max_threads_per_block];
    Warp warps[max_threads_per_block / warp_size];
    Meeting barrier;
    ReadyThreads ready;
    bool falling = false;
    unsigned finished = 0;
    unsigned pauses = 0;
} running;

// Suspends the caller into `self`, and runs the next ready thread, or the host after the block's last.
void give_way(Fiber &self) {
    if (!running.ready.empty()) {
        position.thread = running.machine.thread_index = running.ready.pop_front();
        Fiber &next = running.threads[running.machine.thread_index];
        if (&next != &self) {
            self.switch_to(next);
        }
    } else if (running.finished == running.machine.block_size) {
        self.switch_to(running.host);
    } else {
        fail_thread(never_reached);
    }
}

void give_way() {
    give_way(running.threads[running.machine.thread_index]);
}

// Puts these threads ahead of all others.
void wake(unsigned first, unsigned count) {
    for (unsigned index = 0; index < count; ++index) {
        running.ready.push_front(first + (running.falling ? index : count - 1 - index));
    }
}

// Returns once `count` threads from `first` on have come.
void meet(Meeting &meeting, int purpose, unsigned first, unsigned count) {
    if (meeting.arrived > 0 && meeting.purpose != purpose) {
        fail_thread(diverged);
    }
    meeting.purpose = purpose;
    if (++meeting.arrived == count) {
        meeting.arrived = 0;
        wake(first, count);
    }
    give_way();
}

void sync_block(int line) {
    meet(running.barrier, line, 0, running.machine.block_size);
}

const unsigned *exchange(WarpOperation operation, unsigned word) {
    const unsigned thread = running.machine.thread_index;
    Warp &warp = running.warps[thread / warp_size];
    unsigned *words = warp.words[warp.exchanges++ / warp_size % 2];
    words[thread % warp_size] = word;
    meet(warp.meeting, static_cast<int>(operation), thread - thread % warp_size, warp_size);
    return words;
}

void pause_in_spin() {
    if (++running.pauses > max_pauses_per_block) {
        fail_thread(endless_spin);
    }
    running.ready.push_back(running.machine.thread_index);
    give_way();
}

// A fiber is the same thread of one block after another.
[[noreturn]] void thread_body() {
    for (;;) {
        running.launch->function->kernel(running.arguments);
        ++running.finished;
        give_way();
    }
}

void start_fibers(unsigned count) {
    static GuardedPages *stacks[max_threads_per_block];
    for (unsigned thread = 0; thread < count; ++thread) {
        if (stacks[thread] == nullptr) {
            stacks[thread] = new GuardedPages(stack_bytes, 16);
        }
        const std::size_t stagger = thread % 16 * 256; // or every stack's top falls in the same cache sets
        running.threads[thread].start(thread_body, stacks[thread]->data(), stack_bytes - stagger);
    }
}

// It ends within 16 bytes of a guard page.
void *dynamic_shared_memory(unsigned bytes) {
    static auto *const pages = new GuardedPages(max_shared_bytes_per_block, 16);
    return pages->data() + max_shared_bytes_per_block - round_up(bytes, 16U);
}

class HostRunner final : public BlockRunner {
public:
    HostRunner(const Launch &launch, const void *arguments) {
        running.launch = &launch;
        running.arguments = arguments;
        running.machine.block_size = launch.threads;
        running.machine.grid_size = launch.blocks;
        running.machine.compute_capability = launch.function->target;
        running.machine.dynamic_shared_memory = dynamic_shared_memory(launch.shared_bytes);
        running.machine.sync_block = sync_block;
        running.machine.exchange = exchange;
        running.machine.pause_in_spin = pause_in_spin;
        launch.function->prepare(&running.machine);
        start_fibers(launch.threads);
    }

    void run_block(bool falling) override {
        running.machine.block_index = position.block;
        running.falling = falling;
        running.finished = 0;
        running.pauses = 0;
        poison(running.machine.dynamic_shared_memory, running.launch->shared_bytes);
        wake(0, running.launch->threads);
        give_way(running.host);
    }
};

} // namespace

std::unique_ptr<BlockRunner> make_host_runner(const Launch &launch, const void *arguments) {
    return std::make_unique<HostRunner>(launch, arguments);
}

} // namespace jetsum::simulator
