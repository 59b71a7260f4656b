// The scheduler of a block's warps, and of the paths that a warp's lanes take.
//
// The path that is furthest back in the code runs first, so that lanes join again where they can. A warp runs as far
// ahead of the others as it can. Before sm_70, a path that spins gives way to other warps but not to its own warp's
// other paths, so a lane that waits for its neighbour hangs here as it may on the older boards.
#include "tests/simulator/driver/executor/executor.hpp"
#include "tests/simulator/driver/executor/program.hpp"
#include "tests/simulator/driver/pages.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace jetsum::simulator::executor {
namespace {

constexpr unsigned max_pauses_per_block = 1U << 23;

struct Path {
    u32 next; // instruction
    Lanes lanes;
};

// The last is the furthest back.
class Paths {
public:
    bool empty() const { return paths_.empty(); }
    u32 first_place() const { return empty() ? ~0U : paths_.back().next; }

    Path take_first() {
        const Path first = paths_.back();
        paths_.pop_back();
        return first;
    }

    void add(Path path) {
        const auto place =
            std::find_if(paths_.begin(), paths_.end(), [&](Path other) { return other.next <= path.next; });
        if (place != paths_.end() && place->next == path.next) {
            place->lanes |= path.lanes;
        } else if (path.lanes != 0) {
            paths_.insert(place, path);
        }
    }

private:
    std::vector<Path> paths_;
};

enum class Stop { paused, at_barrier, finished };

class RunningWarp {
public:
    explicit RunningWarp(const Warp &warp) : warp_(warp) {}

    u32 barrier() const { return ready_.first_place(); }

    void start(unsigned block, const Launch &launch) {
        for (unsigned lane = 0; lane < warp_size; ++lane) {
            warp_.registers[thread_row][lane] = warp_.first_thread + lane;
            warp_.registers[lane_row][lane] = lane;
        }
        warp_.registers[block_row].fill(block);
        warp_.registers[block_size_row].fill(launch.threads);
        warp_.registers[grid_size_row].fill(launch.blocks);
        ready_.add({0, all_lanes});
    }

    Stop run() {
        position.thread = warp_.first_thread;
        while (!ready_.empty()) {
            const Flow flow = follow(ready_.take_first());
            if (flow == Flow::barrier) {
                return Stop::at_barrier;
            }
            if (flow == Flow::pause && !warp_.program->has_independent_lanes) {
                return Stop::paused;
            }
        }
        if (!paused_.empty()) {
            std::swap(ready_, paused_);
            return Stop::paused;
        }
        if (gathered_.lanes != 0) {
            fail_thread(never_reached);
        }
        return Stop::finished;
    }

private:
    // Runs a path until it turns, or comes to where another waits.
    Flow follow(Path path) {
        const Instruction *const code = warp_.program->code.data();
        for (const u32 end = ready_.first_place(); path.next < end;) {
            const Instruction &instruction = code[path.next++];
            Lanes lanes = path.lanes;
            if (instruction.is_guarded) {
                lanes &= lanes_where(warp_[instruction.guard]) ^ (instruction.guard_is_negated ? all_lanes : 0);
            }
            if (lanes != 0 && instruction.flow == Flow::next) {
                instruction.operation->run(instruction, warp_, lanes);
            } else if (lanes != 0) {
                ready_.add({path.next, path.lanes & ~lanes});
                return turn(instruction, {path.next, lanes});
            }
        }
        ready_.add(path);
        return Flow::next;
    }

    // Returns the flow that was followed: a meeting's only once the warp is complete.
    Flow turn(const Instruction &instruction, Path path) {
        position.ptx_line = instruction.line;
        if (instruction.flow == Flow::gather || instruction.flow == Flow::barrier) {
            if (gathered_.lanes != 0 && gathered_.next != path.next) {
                fail_thread(diverged);
            }
            gathered_ = {path.next, gathered_.lanes | path.lanes};
            if (gathered_.lanes != all_lanes) {
                return Flow::next;
            }
            path = std::exchange(gathered_, {});
        }
        instruction.operation->run(instruction, warp_, path.lanes);
        if (instruction.flow == Flow::pause && warp_.program->has_independent_lanes) {
            paused_.add(path);
        } else if (instruction.flow == Flow::branch) {
            ready_.add({u32(instruction.offset), path.lanes});
        } else if (instruction.flow == Flow::indirect) {
            for_each_lane(path.lanes, [&](unsigned lane) {
                ready_.add({u32(warp_[instruction.operands[0]][lane]), 1U << lane});
            });
        } else if (instruction.flow != Flow::exit) {
            ready_.add(path);
        }
        return instruction.flow;
    }

    Warp warp_;
    Paths ready_;
    Paths paused_;
    Path gathered_ = {};
};

class Runner final : public BlockRunner {
public:
    Runner(const Launch &launch, const void *arguments) : launch_(launch) {
        const Program &program = *launch.function->program;
        // Kept between launches, since the driver's lock allows one at a time, and fresh pages are slow.
        static auto &registers = *new std::vector<Row>;
        const std::size_t rows = std::size_t(program.registers) * (launch.threads / warp_size);
        registers.resize(std::max(registers.size(), rows));
        poison(registers.data(), rows * sizeof(Row));

        const u32 local_stride = round_up(program.local_bytes, 16U);
        local_memory_.resize(std::size_t(local_stride) * launch.threads / sizeof(Aligned));
        shared_bytes_ = program.static_shared_bytes + launch.shared_bytes;
        shared_memory_.resize(round_up(shared_bytes_, 16U) / sizeof(Aligned));
        for (unsigned thread = 0; thread < launch.threads; thread += warp_size) {
            Warp warp = {&program, &registers[std::size_t(program.registers) * (thread / warp_size)], {}, thread};
            warp.windows[shared] = {bytes_of(shared_memory_.data()), shared_bytes_, 0};
            warp.windows[local] = {bytes_of(local_memory_.data()) + std::size_t(thread) * local_stride,
                                   program.local_bytes, local_stride};
            warp.windows[parameter] = {bytes_of(arguments), launch.function->argument_bytes, 0};
            warps_.emplace_back(warp);
        }
    }

    void run_block(bool falling) override {
        poison(shared_memory_.data(), shared_memory_.size() * sizeof(Aligned));
        poison(local_memory_.data(), local_memory_.size() * sizeof(Aligned));
        for (RunningWarp &warp : warps_) {
            warp.start(position.block, launch_);
        }
        pauses_ = 0;
        while (run_to_barrier(falling)) {
        }
    }

private:
    struct alignas(16) Aligned {
        unsigned char bytes[16];
    };

    static unsigned char *bytes_of(const void *memory) {
        return static_cast<unsigned char *>(const_cast<void *>(memory));
    }

    // False once the block has finished.
    bool run_to_barrier(bool falling) {
        for (RunningWarp &warp : warps_) {
            turns_.insert(falling ? turns_.begin() : turns_.end(), &warp);
        }
        std::size_t waiting = 0;
        u32 barrier = 0;
        for (; !turns_.empty(); turns_.pop_front()) {
            RunningWarp &warp = *turns_.front();
            const Stop stop = warp.run();
            if (stop == Stop::paused) {
                if (++pauses_ > max_pauses_per_block) {
                    fail_thread(endless_spin);
                }
                turns_.push_back(&warp);
            } else if (stop == Stop::at_barrier) {
                if (waiting++ > 0 && warp.barrier() != barrier) {
                    fail_thread(diverged);
                }
                barrier = warp.barrier();
            }
        }
        if (waiting != 0 && waiting != warps_.size()) {
            fail_thread(never_reached);
        }
        return waiting != 0;
    }

    const Launch &launch_;
    std::vector<Aligned> shared_memory_;
    u32 shared_bytes_;
    std::vector<Aligned> local_memory_;
    std::vector<RunningWarp> warps_;
    std::deque<RunningWarp *> turns_;
    unsigned pauses_ = 0;
};

} // namespace

void Warp::write(Operand operand, const Row &values, Lanes lanes) {
    Row &row = registers[operand.row];
    if (lanes == all_lanes) {
        row = values;
    } else {
        for_each_lane(lanes, [&](unsigned lane) { row[lane] = values[lane]; });
    }
}

Lanes lanes_where(const Row &predicate) {
    Lanes lanes = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
        lanes |= Lanes(predicate[lane] & 1) << lane;
    }
    return lanes;
}

std::unique_ptr<BlockRunner> make_runner(const Launch &launch, const void *arguments) {
    return std::make_unique<Runner>(launch, arguments);
}

} // namespace jetsum::simulator::executor
