// Node N lives in the register %vN. Every instruction names its rounding, which keeps the driver from fusing any.
#include "libcore/expression/ptx.hpp"

#include "libcore/base/error.hpp"
#include "libcore/expression/ptx_text.hpp"

#include <algorithm>
#include <cstdio>

namespace jetsum::expression {
namespace {

// Beyond this, the math functions stay out of line, so that the driver's compiler stays quick.
constexpr i64 most_inlined_calls = 16;

std::string math_name(Operation operation) {
    return std::string("jetsum_math_") + facts_of(operation).name;
}

class IntegrandWriter {
public:
    IntegrandWriter(bool is_f32, bool has_32_bit_addresses)
        : is_f32_(is_f32), bits_(is_f32 ? "32" : "64"), address_bits_(has_32_bit_addresses ? "32" : "64") {}

    std::string write(const std::string &name, const Program &program) {
        const std::string type = ".f" + bits_;
        text_ =
            ".func (.param .b" + bits_ + " value) " + name + "(.param .b" + bits_ + " x, .param .b64 parameters)\n{\n";
        line(".reg " + type + " %v<" + std::to_string(program.nodes.size()) + ">");
        line(".reg .pred %holds");
        line(".reg .u64 %passed");
        line(".reg .u" + address_bits_ + " %row");
        line("ld.param.u64 %passed, [parameters]");
        line("cvt.u" + address_bits_ + ".u64 %row, %passed");
        line("cvta.to.global.u" + address_bits_ + " %row, %row");
        for (u32 index = 0; index < program.nodes.size(); ++index) {
            write_node(program.nodes[index], value(index));
        }
        line("st.param" + type + " [value], " + value(program.result()));
        line("ret");
        return text_ + "}";
    }

private:
    static std::string value(u32 node) { return "%v" + std::to_string(node); }

    void line(const std::string &statement) { text_.append("\t").append(statement).append(";\n"); }

    void instruction(const char *opcode, std::initializer_list<std::string> operands) {
        std::string statement = opcode + (".f" + bits_);
        const char *separator = " ";
        for (const std::string &operand : operands) {
            statement.append(separator).append(operand);
            separator = ", ";
        }
        line(statement);
    }

    std::string literal(f64 number) const {
        char digits[24];
        if (is_f32_) {
            std::snprintf(digits, sizeof digits, "0f%08X", bit_cast<u32>(f32(number)));
        } else {
            std::snprintf(digits, sizeof digits, "0d%016llX", bit_cast<u64>(number));
        }
        return digits;
    }

    void write_node(const Node &node, const std::string &result) {
        const std::string left = value(node.operands[0]);
        const std::string right = value(node.operands[1]);
        const auto compare = [&](const char *opcode) {
            instruction(opcode, {"%holds", left, right});
            instruction("selp", {result, literal(1), literal(0), "%holds"});
        };
        // PTX's own min and max would hide a NaN.
        const auto choose = [&](const char *opcode) {
            instruction(opcode, {"%holds", left, right});
            instruction("setp.nan.or", {"%holds", left, left, "%holds"});
            instruction("selp", {result, left, right, "%holds"});
        };
        switch (node.operation) {
        case Operation::constant:
            return instruction("mov", {result, literal(node.constant)});
        case Operation::parameter:
            return instruction("ld.global.nc",
                               {result, "[%row+" + std::to_string(node.number * (is_f32_ ? 4 : 8)) + "]"});
        case Operation::variable:
            return instruction("ld.param", {result, "[x]"});
        case Operation::negate:
            return instruction("neg", {result, left});
        case Operation::add:
            return instruction("add.rn", {result, left, right});
        case Operation::subtract:
            return instruction("sub.rn", {result, left, right});
        case Operation::multiply:
            return instruction("mul.rn", {result, left, right});
        case Operation::divide:
            return instruction("div.rn", {result, left, right});
        case Operation::less:
            return compare("setp.lt");
        case Operation::less_or_equal:
            return compare("setp.le");
        case Operation::greater:
            return compare("setp.gt");
        case Operation::greater_or_equal:
            return compare("setp.ge");
        case Operation::equal:
            return compare("setp.eq");
        case Operation::unequal:
            return compare("setp.neu");
        case Operation::min:
            return choose("setp.lt");
        case Operation::max:
            return choose("setp.gt");
        case Operation::abs:
            return instruction("abs", {result, left});
        case Operation::floor:
            return instruction(is_f32_ ? "cvt.rmi.f32" : "cvt.rmi.f64", {result, left});
        case Operation::sqrt:
            return instruction("sqrt.rn", {result, left});
        default:
            return write_call(node, result);
        }
    }

    void write_call(const Node &node, const std::string &result) {
        const bool takes_two = facts_of(node.operation).operands == 2;
        const auto pass = [&](const std::string &name, u32 operand) {
            line(".param .b" + bits_ + " " + name);
            instruction("st.param", {"[" + name + "]", value(operand)});
        };
        text_ += "\t{\n";
        pass("first", node.operands[0]);
        if (takes_two) {
            pass("second", node.operands[1]);
        }
        line(".param .b" + bits_ + " returned");
        line("call.uni (returned), " + math_name(node.operation) + (takes_two ? ", (first, second)" : ", (first)"));
        instruction("ld.param", {result, "[returned]"});
        text_ += "\t}\n";
    }

    bool is_f32_;
    std::string bits_;
    std::string address_bits_;
    std::string text_;
};

bool is_called(const std::string &name, const Program &program) {
    return std::any_of(program.nodes.begin(), program.nodes.end(), [&](const Node &node) {
        return node.operation >= Operation::pow && node.operation < Operation::table &&
               math_name(node.operation) == name;
    });
}

// The driver's compiler drops a function that nothing calls, unless it is visible.
std::string made_private(std::string function) {
    const std::string directive = ".visible ";
    return function.compare(0, directive.size(), directive) == 0 ? function.substr(directive.size()) : function;
}

} // namespace

std::string with_integrand(std::string module, const Program &program, bool is_f32) {
    IntegrandWriter writer(is_f32, module.find(".address_size 32") != std::string::npos);
    std::string integrand;
    std::vector<std::string> math_functions;
    for (PtxFunction function = next_function(module, 0); function.exists();) {
        std::string text = made_private(module.substr(function.begin, function.end - function.begin));
        const bool is_math = function.name.find("jetsum_math_") == 0;
        if (function.name.find("jetsum_integrand") != std::string::npos && function.is_definition) {
            text = integrand = writer.write(function.name, program);
        } else if (is_math && !is_called(function.name, program)) {
            text.clear();
        } else if (is_math && function.is_definition) {
            math_functions.push_back(text);
        }
        module.replace(function.begin, function.end - function.begin, text);
        function = next_function(module, function.begin + text.size());
    }
    if (integrand.empty()) {
        fail(JETSUM_ERROR_INTERNAL, "the device code has no place for an integrand");
    }
    const auto is_call = [](const Node &node) {
        return node.operation >= Operation::pow && node.operation < Operation::table;
    };
    if (std::count_if(program.nodes.begin(), program.nodes.end(), is_call) <= most_inlined_calls) {
        for (const std::string &definition : math_functions) {
            inline_calls(integrand, definition);
        }
    }
    inline_calls(module, integrand);
    return module;
}

} // namespace jetsum::expression
