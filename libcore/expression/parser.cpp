// Recursive descent. Characters are classed by hand, since the C library would consult the locale.
#include "libcore/expression/parser.hpp"

#include "libcore/base/sized_struct.hpp"

#include <algorithm>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace jetsum::expression {
namespace {

using Text = std::string_view;

bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

char lower_case(char character) {
    return character >= 'A' && character <= 'Z' ? char(character - 'A' + 'a') : character;
}

bool starts_name(char character) {
    return (lower_case(character) >= 'a' && lower_case(character) <= 'z') || character == '_';
}

bool continues_name(char character) {
    return starts_name(character) || is_digit(character);
}

bool same_word(Text a, Text b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](char left, char right) { return lower_case(left) == lower_case(right); });
}

bool is_not(Text word) {
    return same_word(word, "not");
}

std::string quoted(Text word) {
    constexpr size_t longest = 40;
    return '"' + std::string(word.substr(0, longest)) + (word.size() > longest ? "...\"" : "\"");
}

std::optional<Operation> find_function(Text name) {
    for (int index = int(first_function); index < defined_operations; ++index) {
        if (same_word(name, facts_of(Operation(index)).name)) {
            return Operation(index);
        }
    }
    return same_word(name, "ln") ? std::optional(Operation::log) : std::nullopt;
}

std::string function_names(const Tables &tables) {
    std::string names;
    for (const auto &table : tables) {
        names.append(" ").append(table->name);
    }
    for (int index = int(first_function); index < defined_operations; ++index) {
        names.append(" ").append(facts_of(Operation(index)).name);
    }
    return names;
}

f64 decimal_value(const std::string &digits) {
    static const locale_t neutral = newlocale(LC_ALL_MASK, "C", nullptr);
    if (neutral == nullptr) {
        throw std::bad_alloc();
    }
    return strtod_l(digits.c_str(), nullptr, neutral);
}

std::vector<Text> checked_names(const char *const *given, u32 count) {
    std::vector<Text> names;
    for (u32 index = 0; index < count; ++index) {
        const Text name = &required(given[index], "a parameter's name");
        if (!is_name(name)) {
            refuse("the name of parameter %u must be letters, digits and underscores, with no digit first", index);
        }
        if (name == "x" || name == "pi" || name == "e" || std::count(names.begin(), names.end(), name) > 0) {
            refuse("a parameter cannot be called %s: that name is taken", quoted(name).c_str());
        }
        names.push_back(name);
    }
    return names;
}

class Parser {
public:
    // Without a list of parameters, it takes them from the text.
    Parser(const char *text, std::optional<std::vector<Text>> parameters, const jetsum_parse_options *options)
        : text_(&required(text, "text")), next_(text), is_formula_(!parameters),
          parameters_(std::move(parameters).value_or(std::vector<Text>())),
          tables_(copied_tables(read_options(options))) {}

    Function parse() {
        if (strnlen(text_, JETSUM_MAX_EXPRESSION_LENGTH + 1) > JETSUM_MAX_EXPRESSION_LENGTH) {
            refuse("the expression is longer than %d characters", JETSUM_MAX_EXPRESSION_LENGTH);
        }
        alternatives();
        if (peek() != '\0') {
            expected("an operator, such as *");
        }
        Function function;
        function.parameter_count = u32(parameters_.size());
        function.source = text_;
        for (const Text name : parameters_) {
            function.source.append(";").append(name);
        }
        for (const auto &table : tables_) {
            function.source.append(":")
                .append(table->name)
                .append(" ")
                .append(std::to_string(table->count))
                .append(" ");
            function.source.append(reinterpret_cast<const char *>(table->as_f64.data()),
                                   table->as_f64.size() * sizeof(u64));
        }
        function.program = builder_.finish(std::move(tables_));
        return function;
    }

    const std::vector<Text> &parameters() const { return parameters_; }

private:
    [[noreturn]] void fail_at(const char *place, const std::string &cause) const {
        refuse("column %d: %s", int(place - text_) + 1, cause.c_str());
    }

    [[noreturn]] void expected(const char *what) {
        const char found = peek();
        const char *end = next_ + 1;
        while (continues_name(found) && continues_name(*end)) {
            ++end;
        }
        const bool is_printable = found > ' ' && found <= '~';
        const std::string other = found == '\0' ? "the end" : "a character that expressions do not have";
        fail_at(next_, std::string("expected ") + what + ", but found " +
                           (is_printable ? quoted(Text(next_, size_t(end - next_))) : other));
    }

    char peek() {
        next_ += std::strspn(next_, " \t\r\n");
        return *next_;
    }

    bool accept(Text symbol) {
        peek();
        const bool found = std::strncmp(next_, symbol.data(), symbol.size()) == 0;
        next_ += found ? symbol.size() : 0;
        return found;
    }

    std::optional<Operation> accept_any(std::initializer_list<Operation> operations) {
        for (const Operation operation : operations) {
            if (accept(facts_of(operation).name)) {
                return operation;
            }
        }
        return std::nullopt;
    }

    std::optional<Operation> accept_comparison() {
        return accept_any({Operation::less_or_equal, Operation::greater_or_equal, Operation::less, Operation::greater,
                           Operation::equal, Operation::unequal});
    }

    bool accept_word(Text word) {
        peek();
        const Text found(
            next_, size_t(std::find_if_not(next_, next_ + strnlen(next_, word.size() + 1), continues_name) - next_));
        next_ += same_word(found, word) ? word.size() : 0;
        return same_word(found, word);
    }

    u32 alternatives() {
        u32 value = conjunction();
        while (accept_word("or")) {
            value = builder_.apply(Operation::either, value, conjunction());
        }
        return value;
    }

    u32 conjunction() {
        u32 value = negation();
        while (accept_word("and")) {
            value = builder_.apply(Operation::both, value, negation());
        }
        return value;
    }

    // A parameter may be called "not". In a formula, that shows by there being nothing to negate.
    bool accept_not() {
        const char *start = next_;
        if (accept_word("not") && std::none_of(parameters_.begin(), parameters_.end(), is_not) &&
            (!is_formula_ || std::strchr("*/^<>=!),", peek()) == nullptr)) {
            return true;
        }
        next_ = start;
        return false;
    }

    u32 negation() {
        int count = 0;
        while (accept_not()) {
            ++count;
        }
        u32 value = comparison();
        for (; count > 0; --count) {
            value = builder_.apply(Operation::equal, value, builder_.constant(0));
        }
        return value;
    }

    u32 comparison() {
        u32 value = sum();
        if (const auto operation = accept_comparison()) {
            value = builder_.apply(*operation, value, sum());
            peek();
            const char *place = next_;
            if (accept_comparison()) {
                fail_at(place, "comparisons do not chain: write a < x and x < b");
            }
        }
        return value;
    }

    u32 sum() {
        u32 value = product();
        while (const auto operation = accept_any({Operation::add, Operation::subtract})) {
            value = builder_.apply(*operation, value, product());
        }
        return value;
    }

    u32 product() {
        u32 value = factor();
        while (const auto operation = accept_any({Operation::multiply, Operation::divide})) {
            value = builder_.apply(*operation, value, factor());
        }
        return value;
    }

    // Every recursion passes through here.
    u32 factor() {
        if (depth_++ > JETSUM_MAX_EXPRESSION_DEPTH) {
            fail_at(next_,
                    "the expression is nested more than " + std::to_string(JETSUM_MAX_EXPRESSION_DEPTH) + " deep");
        }
        u32 value = 0;
        if (accept("-")) {
            value = builder_.apply(Operation::negate, factor());
        } else if (accept("+")) {
            value = factor();
        } else {
            value = operand();
            if (accept("^") || accept("**")) {
                value = builder_.apply(Operation::pow, value, factor());
            }
        }
        --depth_;
        return value;
    }

    u32 operand() {
        if (accept("(")) {
            const u32 value = alternatives();
            close_bracket();
            return value;
        }
        if (is_digit(*next_) || (*next_ == '.' && is_digit(next_[1]))) {
            return number();
        }
        if (!starts_name(*next_)) {
            expected("a number, a name or \"(\"");
        }
        const char *start = next_;
        while (continues_name(*next_)) {
            ++next_;
        }
        const Text name(start, size_t(next_ - start));
        const bool is_parameter = std::any_of(parameters_.begin(), parameters_.end(), is_not);
        if (is_not(name) && !is_parameter && (peek() == '(' || continues_name(peek()))) {
            fail_at(start, "\"not\" needs brackets here, around it and what it negates");
        }
        return accept("(") ? call(name) : is_formula_ ? discovered_value(name) : named_value(name);
    }

    void close_bracket() {
        if (!accept(")")) {
            expected("an operator or \")\"");
        }
    }

    void skip_digits() { next_ += std::strspn(next_, "0123456789"); }

    u32 number() {
        const char *start = next_;
        skip_digits();
        if (*next_ == '.') {
            ++next_;
            skip_digits();
        }
        if (lower_case(*next_) == 'e') {
            const char *digits = next_ + (next_[1] == '+' || next_[1] == '-' ? 2 : 1);
            if (is_digit(*digits)) {
                next_ = digits;
                skip_digits();
            }
        }
        const std::string digits(start, next_);
        const f64 value = decimal_value(digits);
        if (std::isinf(value)) {
            fail_at(start, "the number " + quoted(digits) + " is too large");
        }
        return builder_.constant(value);
    }

    u32 discovered_value(Text name) {
        if (name == "pi" || name == "e") {
            return builder_.constant(name == "e" ? M_E : M_PI);
        }
        const u32 number = u32(std::find(parameters_.begin(), parameters_.end(), name) - parameters_.begin());
        if (number == JETSUM_MAX_PARAMETERS) {
            fail_at(name.data(), "a formula may have at most " + std::to_string(JETSUM_MAX_PARAMETERS) + " names");
        }
        if (number == parameters_.size()) {
            parameters_.push_back(name);
        }
        return builder_.parameter(number);
    }

    u32 named_value(Text name) {
        auto found = std::find(parameters_.begin(), parameters_.end(), name);
        if (found == parameters_.end()) {
            if (same_word(name, "x")) {
                return builder_.variable();
            }
            if (same_word(name, "pi") || same_word(name, "e")) {
                return builder_.constant(same_word(name, "e") ? M_E : M_PI);
            }
            found = std::find_if(parameters_.begin(), parameters_.end(),
                                 [&](Text parameter) { return same_word(parameter, name); });
        }
        if (found != parameters_.end()) {
            return builder_.parameter(u32(found - parameters_.begin()));
        }
        if (find_function(name) || find_table(name)) {
            fail_at(name.data(), "the function " + quoted(name) + " needs its argument in brackets");
        }
        std::string known = "x pi e";
        for (const Text parameter : parameters_) {
            known.append(" ").append(parameter);
        }
        fail_at(name.data(), "unknown name " + quoted(name) + "; there are " + known);
    }

    // A table's own spelling comes first.
    std::optional<u32> find_table(Text name) const {
        std::optional<u32> found;
        for (u32 index = 0; index < tables_.size(); ++index) {
            if (tables_[index]->name == name ||
                (!found && !find_function(name) && same_word(tables_[index]->name, name))) {
                found = index;
            }
        }
        return found;
    }

    u32 call(Text name) {
        const std::optional<u32> table = find_table(name);
        const std::optional<Operation> operation = table ? Operation::table : find_function(name);
        if (!operation) {
            fail_at(name.data(), "unknown function " + quoted(name) + "; there are" + function_names(tables_));
        }
        const int wanted = facts_of(*operation).operands;
        const bool takes_more = *operation == Operation::min || *operation == Operation::max;
        Operands operands = {};
        int given = 0;
        do {
            if (takes_more && given >= 2) {
                operands[0] = builder_.apply(*operation, operands);
            }
            std::fill(operands.begin() + smaller(given++, wanted - 1), operands.end(), alternatives());
        } while (accept(","));
        close_bracket();
        if (given < wanted || (given > wanted && !takes_more)) {
            const char *counts[] = {"one argument", takes_more ? "two or more arguments" : "two arguments",
                                    "three arguments"};
            fail_at(name.data(), quoted(name) + " takes " + counts[wanted - 1] + ", not " + std::to_string(given));
        }
        return table ? builder_.interpolate(*table, operands[0]) : builder_.apply(*operation, operands);
    }

    const char *text_;
    const char *next_;
    bool is_formula_;
    std::vector<Text> parameters_;
    Tables tables_;
    ProgramBuilder builder_;
    int depth_ = 0;
};

} // namespace

Function parse_function(const char *text, const char *const *parameter_names, u32 parameter_count,
                        const jetsum_parse_options *options) {
    return Parser(text, checked_names(parameter_names, parameter_count), options).parse();
}

ParsedFormula parse_formula(const char *text, const jetsum_parse_options *options) {
    Parser parser(text, std::nullopt, options);
    ParsedFormula formula = {parser.parse(), {}};
    for (const Text name : parser.parameters()) {
        formula.names.push_back({std::string(name), int(name.data() - text) + 1});
    }
    return formula;
}

bool is_name(std::string_view word) {
    return !word.empty() && starts_name(word[0]) && std::all_of(word.begin(), word.end(), continues_name);
}

} // namespace jetsum::expression
