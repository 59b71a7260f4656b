// From a kernel's tokens to its instructions.
//
// Device functions do not recurse, so each has one set of registers and local variables, and a register for where it
// returns to. Its body goes where it is first called. The .param variables of calls are local memory.
#include "tests/simulator/driver/executor/executor.hpp"
#include "tests/simulator/driver/executor/names.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace jetsum::simulator::executor {
namespace {

using Text = std::string_view;
using Operands = std::vector<Operand>;

const InstructionSet &instruction_set() {
    static const InstructionSet *const set = [] {
        auto *all = new InstructionSet;
        add_arithmetic(*all);
        add_memory_accesses(*all);
        add_control(*all);
        return all;
    }();
    return *set;
}

// An opcode, parted into its name in the instruction set and what else it says.
struct Opcode {
    explicit Opcode(Text text) {
        static const std::map<Text, Space> spaces = {
            {".shared", shared}, {".local", local}, {".param", parameter}, {".global", global}, {".const", global}};
        constexpr Text hints[] = {".uni", ".nc", ".ca", ".cg", ".cs", ".lu", ".wb", ".wt"};
        while (!text.empty()) {
            const Text part = text.substr(0, text.find('.', 1));
            text.remove_prefix(part.size());
            if (const auto found = spaces.find(part); found != spaces.end()) {
                space = found->second;
            } else if (part == ".volatile") {
                is_volatile = true;
            } else if (name.compare(0, 4, "setp") == 0 && (part == ".and" || part == ".or" || part == ".xor")) {
                combination = std::string(part.substr(1)) + ".pred";
            } else if (std::find(std::begin(hints), std::end(hints), part) == std::end(hints)) {
                name += last_type = part;
            }
        }
    }

    std::string name;
    Text last_type;
    Space space = generic;
    bool is_volatile = false;
    std::string combination; // of a comparison with a further predicate
};

struct Callee {
    u32 start = 0;
    Operand return_to = {};
    std::vector<Symbol> results;
    std::vector<Symbol> parameters;
    bool is_complete = false;
};

class Translator {
public:
    Translator(const Ptx &ptx, const Globals &globals, Program &program)
        : ptx_(ptx), program_(program), names_(ptx, globals, program, reader_) {}

    void translate_kernel(const Routine &kernel) {
        scopes_.emplace_back().symbols[kernel.parameters.at(0).name] = {names_.constant(0), parameter};
        translate_body(kernel);
        names_.place_dynamic_shared_memory();
    }

private:
    Symbol read_name() { return names_.look_up(scopes_, reader_.take()); }

    // Adds an instruction with the line and the guard of the statement that is being read.
    Instruction &emit(const std::string &name, const Operands &operands) {
        const auto found = instruction_set().find(name);
        if (found == instruction_set().end()) {
            reader_.fail("the executor does not know the opcode", name);
        }
        const Operation &operation = found->second;
        if (operands.size() != operation.results + operation.sources ||
            std::any_of(operands.begin(), operands.begin() + operation.results,
                        [](Operand result) { return result.is_constant; })) {
            reader_.fail("the wrong operands for", name);
        }
        Instruction &instruction = program_.code.emplace_back(statement_);
        instruction.operation = &operation;
        instruction.flow = operation.flow;
        std::copy(operands.begin(), operands.end(), instruction.operands);
        return instruction;
    }

    u32 here() const { return u32(program_.code.size()); }

    Operand read_value(Text type) {
        if (reader_.accept("!")) {
            const Operand negated = names_.new_registers();
            emit("not.pred", {negated, read_value(type)});
            return negated;
        }
        const Text word = reader_.peek();
        if (word != "-" && std::isdigit(word.at(0)) == 0) {
            return reader_.accept("_") ? names_.new_registers() : read_name().operand;
        }
        if ((type == ".f32" && word.substr(0, 2) != "0f") || (type == ".f64" && word.substr(0, 2) != "0d")) {
            reader_.fail("a literal that is not the bits of its type", word);
        }
        return names_.constant(reader_.take_number());
    }

    // Flattens vectors. An address leaves its offset in the statement.
    Operands read_operands(Text type) {
        Operands operands;
        for (; reader_.peek() != ";"; reader_.accept(",")) {
            if (reader_.accept("[")) {
                const Symbol base = read_name();
                operands.push_back(base.operand);
                statement_.offset = reader_.accept("+") ? i32(reader_.take_number()) : 0;
                if (statement_.space == parameter && (base.space == local || callee_ != nullptr)) {
                    statement_.space = local;
                }
                reader_.expect("]");
            } else {
                reader_.accept("{");
                operands.push_back(read_value(type));
                reader_.accept("}");
            }
        }
        return operands;
    }

    void translate_operation(const Opcode &opcode) {
        const bool starts_with_vector = reader_.peek() == "{";
        Operands operands = read_operands(opcode.last_type);
        const std::string type(opcode.last_type);
        if (opcode.name == "mov" + type && operands.size() == 3 && starts_with_vector) {
            emit("upper" + type, {operands[1], operands[2]});
            emit(opcode.name, {operands[0], operands[2]});
        } else if (opcode.name == "mov" + type && operands.size() == 3) {
            emit("pack" + type, operands);
        } else if (!opcode.combination.empty() && operands.size() == 4) {
            const Operand compared = names_.new_registers();
            emit(opcode.name, {compared, operands[1], operands[2]});
            emit(opcode.combination, {operands[0], compared, operands[3]});
        } else if (opcode.name.compare(0, 4, "red.") == 0) {
            operands.insert(operands.begin(), names_.new_registers());
            emit("atom" + opcode.name.substr(3), operands);
        } else if (opcode.name == "membar.cta" && ptx_.target < 50) {
            emit("gather", operands); // sync_warp() on the TK1, whose lanes have joined again by then
        } else if (Instruction &instruction = emit(opcode.name, operands);
                   opcode.is_volatile && opcode.name[0] == 'l') {
            instruction.flow = Flow::pause;
        }
    }

    std::vector<Symbol> read_call_variables() {
        std::vector<Symbol> variables;
        if (reader_.accept("(")) {
            for (; !reader_.accept(")"); reader_.accept(",")) {
                variables.push_back(read_name());
            }
        }
        reader_.accept(",");
        return variables;
    }

    void copy_variables(const std::vector<Symbol> &to, const std::vector<Symbol> &from, Text callee) {
        const auto agree = [](const Symbol &a, const Symbol &b) { return a.space == b.space && a.count == b.count; };
        if (!std::equal(to.begin(), to.end(), from.begin(), from.end(), agree)) {
            reader_.fail("the wrong arguments for", callee);
        }
        const Operand held = names_.new_registers();
        statement_.space = local;
        for (std::size_t index = 0; index < to.size(); ++index) {
            for (statement_.offset = 0; statement_.offset < i32(to[index].count); ++statement_.offset) {
                emit("ld.b8", {held, from[index].operand});
                emit("st.b8", {to[index].operand, held});
            }
        }
    }

    void translate_call() {
        const std::vector<Symbol> results = read_call_variables();
        const Text name = reader_.take();
        reader_.accept(",");
        const std::vector<Symbol> arguments = read_call_variables();
        const auto routine = std::find_if(ptx_.routines.begin(), ptx_.routines.end(),
                                          [&](const Routine &candidate) { return candidate.name == name; });
        const bool is_first_call = callees_.count(name) == 0;
        Callee &callee = callees_[name];
        if (routine == ptx_.routines.end() || (!is_first_call && !callee.is_complete)) {
            reader_.fail("a call of a function that is missing or recursive", name);
        }
        std::vector<Scope> own_scopes(1);
        if (is_first_call) {
            callee.return_to = names_.new_registers();
            for (const Variable &variable : routine->results) {
                callee.results.push_back(own_scopes[0].symbols[variable.name] = names_.place(variable));
            }
            for (const Variable &variable : routine->parameters) {
                callee.parameters.push_back(own_scopes[0].symbols[variable.name] = names_.place(variable));
            }
        }
        copy_variables(callee.parameters, arguments, name);
        const u32 call = here();
        emit("mov.u32", {callee.return_to, names_.constant(call + 2)});
        emit("bra", {});
        if (is_first_call) {
            const Reader after_call = reader_;
            const Instruction statement = std::exchange(statement_, {});
            const u32 jump_over = here();
            emit("bra", {});
            callee.start = here();
            const Callee *const caller = std::exchange(callee_, &callee);
            scopes_.swap(own_scopes);
            translate_body(*routine);
            scopes_.swap(own_scopes);
            callee_ = caller;
            callee.is_complete = true;
            program_.code[jump_over].offset = i32(here());
            program_.code[call].operands[1] = names_.constant(here());
            statement_ = statement;
            reader_ = after_call;
        }
        program_.code[call + 1].offset = i32(callee.start);
        copy_variables(results, callee.results, name);
    }

    void emit_return() {
        if (callee_ != nullptr) {
            emit("ret", {callee_->return_to});
        } else {
            emit("exit", {});
        }
    }

    void translate_statement() {
        statement_ = {};
        statement_.line = reader_.line();
        if (reader_.accept("@")) {
            statement_.is_guarded = true;
            statement_.guard_is_negated = reader_.accept("!");
            statement_.guard = read_name().operand;
        }
        const Text word = reader_.take();
        if (reader_.accept(":")) {
            if (!scopes_.back().labels.emplace(word, here()).second) {
                reader_.fail("a second label of one name", word);
            }
            return;
        }
        const Opcode opcode(word);
        statement_.space = opcode.space;
        if (opcode.name == ".pragma") {
            while (reader_.peek() != ";") {
                reader_.take();
            }
        } else if (opcode.name == "bra") {
            scopes_.back().branches.emplace_back(here(), reader_.take());
            emit("bra", {});
        } else if (opcode.name == "call") {
            translate_call();
        } else if (opcode.name == "ret") {
            emit_return();
        } else {
            translate_operation(opcode);
        }
        reader_.expect(";");
    }

    // Names and labels are private to the braces that they are declared in.
    void translate_block() {
        reader_.expect("{");
        scopes_.emplace_back();
        while (!reader_.accept("}")) {
            if (reader_.peek() == "{") {
                translate_block();
            } else if (starts_declaration(reader_.peek())) {
                for (const Variable &variable : read_declaration(reader_)) {
                    if (!scopes_.back().symbols.emplace(variable.name, names_.place(variable)).second) {
                        reader_.fail("a second declaration of one name", variable.name);
                    }
                }
            } else {
                translate_statement();
            }
        }
        const Scope closed = std::move(scopes_.back());
        scopes_.pop_back();
        for (const auto &branch : closed.branches) {
            if (const auto label = closed.labels.find(branch.second); label != closed.labels.end()) {
                program_.code[branch.first].offset = i32(label->second);
            } else {
                scopes_.back().branches.push_back(branch);
            }
        }
    }

    void translate_body(const Routine &routine) {
        reader_ = routine.body;
        translate_block();
        if (!scopes_.back().branches.empty()) {
            reader_.fail("an unknown label", scopes_.back().branches[0].second);
        }
        statement_ = {};
        emit_return();
    }

    const Ptx &ptx_;
    Program &program_;
    Reader reader_;
    Names names_;
    Instruction statement_;
    std::vector<Scope> scopes_;      // of the routine that is being read
    const Callee *callee_ = nullptr; // that routine, unless it is the kernel
    std::map<Text, Callee> callees_;
};

} // namespace

std::map<Text, std::shared_ptr<const Program>> translate(const Ptx &ptx) {
    const auto storage = std::make_shared<std::vector<unsigned char>>();
    const Globals globals = place_globals(ptx, *storage);
    std::map<Text, std::shared_ptr<const Program>> programs;
    for (const Routine &routine : ptx.routines) {
        if (routine.is_kernel) {
            const auto program = std::make_shared<Program>();
            program->globals = storage;
            program->has_independent_lanes = ptx.target >= 70;
            Translator(ptx, globals, *program).translate_kernel(routine);
            programs[routine.name] = program;
        }
    }
    return programs;
}

} // namespace jetsum::simulator::executor
