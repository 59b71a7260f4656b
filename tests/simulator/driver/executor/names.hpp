// Where a kernel's registers, variables and literals are kept, and what each name in its text means.
#pragma once

#include "tests/simulator/driver/executor/program.hpp"
#include "tests/simulator/driver/ptx.hpp"

#include <map>

namespace jetsum::simulator::executor {

struct Symbol {
    Operand operand;       // a register, or the constant that is a variable's address
    Space space = generic; // generic for a register
    unsigned count = 0;    // a variable's bytes, or how many registers are numbered from this one
};

struct Scope {
    std::unordered_map<std::string_view, Symbol> symbols;
    std::unordered_map<std::string_view, u32> labels;
    std::vector<std::pair<u32, std::string_view>> branches; // whose labels are yet to be found
};

// The addresses of a module's .global and .const variables.
using Globals = std::map<std::string_view, std::uintptr_t>;
Globals place_globals(const Ptx &ptx, std::vector<unsigned char> &storage);

class Names {
public:
    // Failures name the line that `reader` has come to.
    Names(const Ptx &ptx, const Globals &globals, Program &program, const Reader &reader);

    Operand constant(u64 value);
    Operand new_registers(unsigned count = 1) { return {0, (program_.registers += count) - count}; }
    Symbol place(const Variable &variable);
    // In the last scope that has it, or else in the module.
    Symbol look_up(const std::vector<Scope> &scopes, std::string_view name);

    // It follows the static, whose size is known only at the kernel's end.
    void place_dynamic_shared_memory();

private:
    const Ptx &ptx_;
    const Globals &globals_;
    Program &program_;
    const Reader &reader_;
    std::map<std::string_view, Symbol> module_symbols_;
    std::unordered_map<u64, u32> constant_rows_;
};

} // namespace jetsum::simulator::executor
