// A kernel as the PTX executor runs it. Each instruction acts on the 32 lanes of a warp at once, which spreads the cost
// of interpreting it.
//
// A register is 64 bits in each lane, whatever its type. An instruction reads only as many low bits as its own type
// has, and only the lowest of a predicate, so the rest may hold anything.
#pragma once

#include "kernels/common/portable.hpp"

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace jetsum::simulator::executor {

constexpr unsigned warp_size = 32;
using Row = std::array<u64, warp_size>;
using Lanes = u32; // a bit for each
constexpr Lanes all_lanes = ~0U;

struct Operand {
    u32 is_constant : 1;
    u32 row : 31;
};

// The first rows of a warp's registers.
enum Special : u32 { thread_row, block_row, block_size_row, grid_size_row, lane_row, special_rows };

// An address in one of the first three is an offset into it. The others' are the host's.
enum Space : u8 { shared, local, parameter, global, generic };

// What the lanes that have run an instruction do next.
enum class Flow : u8 {
    next,
    pause,    // let others run, since they may be waiting for one of them
    branch,   // to `offset`
    indirect, // to the instruction that the first operand names
    exit,
    gather,  // the instruction runs only once the whole warp has come to it
    barrier, // the same, and then the warp waits for its block
};

struct Instruction;
struct Warp;

struct Operation {
    unsigned results;
    unsigned sources; // an address counts as one
    std::function<void(const Instruction &, Warp &, Lanes)> run;
    Flow flow = Flow::next;
};

struct Instruction {
    const Operation *operation = nullptr;
    Operand operands[5] = {}; // in the order of the text
    Operand guard = {};
    bool is_guarded = false;
    bool guard_is_negated = false;
    Flow flow = Flow::next;
    Space space = generic;
    i32 offset = 0; // from the address's register
    unsigned line = 0;
};

struct Program {
    std::vector<Instruction> code;
    std::vector<Row> constants;
    u32 registers = special_rows;
    u32 local_bytes = 0;
    u32 static_shared_bytes = 0;
    bool has_independent_lanes = false;
    std::shared_ptr<std::vector<unsigned char>> globals; // the module's variables
};

// A state space as one warp sees it.
struct Window {
    unsigned char *start;
    u32 bytes;
    u32 lane_stride;
};

struct Warp {
    const Program *program;
    Row *registers;
    Window windows[3];
    unsigned first_thread;

    const Row &operator[](Operand operand) const {
        return operand.is_constant ? program->constants[operand.row] : registers[operand.row];
    }
    void write(Operand operand, const Row &values, Lanes lanes);
};

Lanes lanes_where(const Row &predicate);

template <typename Body>
void for_each_lane(Lanes lanes, Body body) {
    for (; lanes != 0; lanes &= lanes - 1) {
        body(unsigned(__builtin_ctz(lanes)));
    }
}

// By opcode, with its types but without state space, cache hints or ".uni": "ld.v2.f32", "setp.lt.s32".
using InstructionSet = std::unordered_map<std::string, Operation>;
void add_arithmetic(InstructionSet &set);
void add_memory_accesses(InstructionSet &set);
void add_control(InstructionSet &set);

} // namespace jetsum::simulator::executor
