#include "tests/simulator/driver/executor/names.hpp"

#include <algorithm>
#include <cstdlib>

namespace jetsum::simulator::executor {
namespace {

constexpr Operand dynamic_shared_start = {1, 0};

u32 allocate(u32 &used, const Variable &variable) {
    const u32 start = round_up(used, variable.alignment);
    used = start + variable.bytes;
    return start;
}

} // namespace

Globals place_globals(const Ptx &ptx, std::vector<unsigned char> &storage) {
    std::size_t room = 0;
    for (const Variable &variable : ptx.variables) {
        room += variable.space != ".shared" ? variable.alignment + variable.bytes : 0;
    }
    storage.resize(room);
    Globals addresses;
    auto next = reinterpret_cast<std::uintptr_t>(storage.data());
    for (const Variable &variable : ptx.variables) {
        if (variable.space != ".shared") {
            addresses[variable.name] = next = round_up(next, std::uintptr_t(variable.alignment));
            std::copy(variable.initial.begin(), variable.initial.end(), reinterpret_cast<unsigned char *>(next));
            next += variable.bytes;
        }
    }
    return addresses;
}

Names::Names(const Ptx &ptx, const Globals &globals, Program &program, const Reader &reader)
    : ptx_(ptx), globals_(globals), program_(program),
      reader_(reader), module_symbols_{{"%tid.x", {{0, thread_row}}},
                                       {"%ctaid.x", {{0, block_row}}},
                                       {"%ntid.x", {{0, block_size_row}}},
                                       {"%nctaid.x", {{0, grid_size_row}}},
                                       {"%laneid", {{0, lane_row}}}} {
    program_.constants.resize(dynamic_shared_start.row + 1);
}

Operand Names::constant(u64 value) {
    const auto entry = constant_rows_.emplace(value, u32(program_.constants.size()));
    if (entry.second) {
        program_.constants.emplace_back().fill(value);
    }
    return {1, entry.first->second};
}

Symbol Names::place(const Variable &variable) {
    if (variable.space == ".reg") {
        return {new_registers(std::max(variable.numbered, 1U)), generic, variable.numbered};
    }
    if (variable.space == ".shared") {
        return {variable.bytes == 0 ? dynamic_shared_start : constant(allocate(program_.static_shared_bytes, variable)),
                shared};
    }
    if (variable.space == ".global" || variable.space == ".const") {
        if (globals_.count(variable.name) == 0) {
            reader_.fail("a global variable inside a routine", variable.name);
        }
        return {constant(globals_.at(variable.name)), global};
    }
    return {constant(allocate(program_.local_bytes, variable)), local, variable.bytes};
}

Symbol Names::look_up(const std::vector<Scope> &scopes, std::string_view name) {
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    const auto number = unsigned(std::strtoul(name.data() + stem.size(), nullptr, 10));
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
        auto found = stem != name ? scope->symbols.find(stem) : scope->symbols.end();
        if (found != scope->symbols.end() && found->second.space == generic && number < found->second.count) {
            return {{0, found->second.operand.row + number}};
        }
        if (found = scope->symbols.find(name); found != scope->symbols.end()) {
            return found->second;
        }
    }
    // The module's shared variables take room only in the kernels that use them.
    for (const Variable &variable : ptx_.variables) {
        if (variable.name == name && module_symbols_.count(name) == 0) {
            module_symbols_[name] = place(variable);
        }
    }
    if (module_symbols_.count(name) == 0) {
        reader_.fail("an unknown name", name);
    }
    return module_symbols_[name];
}

void Names::place_dynamic_shared_memory() {
    program_.static_shared_bytes = round_up(program_.static_shared_bytes, 16U);
    program_.constants[dynamic_shared_start.row].fill(program_.static_shared_bytes);
}

} // namespace jetsum::simulator::executor
