// Branches, barriers, and the instructions in which a warp's lanes take part together.
#include "tests/simulator/driver/executor/program.hpp"
#include "tests/simulator/driver/grid.hpp"

namespace jetsum::simulator::executor {
namespace {

void do_nothing(const Instruction & /*instruction*/, Warp & /*warp*/, Lanes /*lanes*/) {}

// The lane to read, or -1 if it is out of range. `named` is the lane that the distance names as an index.
using SourceLane = int (*)(int lane, int distance, int named, int bound);

Operation shuffle(SourceLane source_of) {
    const auto run = [=](const Instruction &instruction, Warp &warp, Lanes lanes) {
        const Row &words = warp[instruction.operands[1]];
        Row result;
        for (int lane = 0; lane < int(warp_size); ++lane) {
            const int distance = int(warp[instruction.operands[2]][lane] % warp_size);
            const u64 limits = warp[instruction.operands[3]][lane];
            const int segment = int((limits >> 8) % warp_size);
            const int first = lane & segment;
            const int bound = first | (int(limits % warp_size) & ~segment);
            const int source = source_of(lane, distance, first | (distance & ~segment), bound);
            result[lane] = words[source < 0 ? lane : source];
        }
        warp.write(instruction.operands[0], result, lanes);
    };
    return {1, 3, run, Flow::gather};
}

Operation vote(u32 (*outcome)(u32 ballot)) {
    const auto run = [=](const Instruction &instruction, Warp &warp, Lanes lanes) {
        Row result;
        result.fill(outcome(lanes_where(warp[instruction.operands[1]])));
        warp.write(instruction.operands[0], result, lanes);
    };
    return {1, 1, run, Flow::gather};
}

// The form of PTX 6.0, whose last operand says which lanes take part.
Operation with_lane_mask(const Operation &plain) {
    const auto run = [plain](const Instruction &instruction, Warp &warp, Lanes lanes) {
        if (u32(warp[instruction.operands[plain.results + plain.sources]][0]) != all_lanes) {
            fail_thread("a shuffle or vote leaves out some lanes");
        }
        plain.run(instruction, warp, lanes);
    };
    return {plain.results, plain.sources + 1, run, Flow::gather};
}

} // namespace

void add_control(InstructionSet &set) {
    const auto add_both = [&](const std::string &name, const std::string &mode, const Operation &plain) {
        set[name + mode] = plain;
        set[name + ".sync" + mode] = with_lane_mask(plain);
    };
    add_both("shfl", ".up.b32",
             shuffle([](int lane, int by, int, int bound) { return lane - by >= bound ? lane - by : -1; }));
    add_both("shfl", ".down.b32",
             shuffle([](int lane, int by, int, int bound) { return lane + by <= bound ? lane + by : -1; }));
    add_both("shfl", ".bfly.b32",
             shuffle([](int lane, int by, int, int bound) { return (lane ^ by) <= bound ? lane ^ by : -1; }));
    add_both("shfl", ".idx.b32", shuffle([](int, int, int named, int bound) { return named <= bound ? named : -1; }));
    add_both("vote", ".ballot.b32", vote([](u32 ballot) { return ballot; }));
    add_both("vote", ".all.pred", vote([](u32 ballot) { return u32(ballot == all_lanes); }));
    add_both("vote", ".any.pred", vote([](u32 ballot) { return u32(ballot != 0); }));
    set["gather"] = {0, 0, do_nothing, Flow::gather};
    set["bar.warp.sync"] = with_lane_mask(set["gather"]);
    set["bar.sync"] = {0, 1, do_nothing, Flow::barrier};
    set["membar.cta"] = set["membar.gl"] = set["membar.sys"] = {0, 0, do_nothing};
    set["bra"] = {0, 0, do_nothing, Flow::branch};
    set["ret"] = {0, 1, do_nothing, Flow::indirect};
    set["exit"] = {0, 0, do_nothing, Flow::exit};
    set["trap"] = {0, 0, [](const Instruction &, Warp &, Lanes) { fail_thread("a trap"); }, Flow::exit};
}

} // namespace jetsum::simulator::executor
