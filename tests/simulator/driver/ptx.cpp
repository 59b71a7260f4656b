#include "tests/simulator/driver/ptx.hpp"

#include "tests/simulator/driver/call.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace jetsum::simulator {
namespace {

using Text = std::string_view;

bool is_in_word(char letter) {
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           letter == '.' || letter == '%' || letter == '_' || letter == '$';
}

std::vector<Token> tokens_of(Text text) {
    std::vector<Token> tokens;
    unsigned line = 1;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
        end = start + 1;
        if (text[start] == '/' && text.substr(start, 2) == "//") {
            end = std::min(text.find('\n', start), text.size());
        } else if (text[start] <= ' ') {
            line += text[start] == '\n' ? 1 : 0;
        } else {
            while (is_in_word(text[start]) && end < text.size() && is_in_word(text[end])) {
                ++end;
            }
            tokens.push_back({text.substr(start, end - start), line});
        }
    }
    tokens.push_back({"", line});
    return tokens;
}

// From the like of ".align 4 .b8 name[128] = {1, 2}". A later name in a list has the first one's type.
void read_variable(Reader &reader, Variable &variable, unsigned &element_bytes) {
    if (reader.accept(".align")) {
        variable.alignment = unsigned(reader.take_number());
    }
    if (reader.peek().substr(0, 1) == ".") {
        const Text type = reader.take();
        element_bytes = type == ".pred" ? 1 : unsigned(std::strtoul(type.data() + 2, nullptr, 10) / 8);
    }
    variable.name = reader.take();
    if (element_bytes == 0 || variable.name[0] == '.') {
        reader.fail("a declaration of an unknown kind", variable.name);
    }
    variable.alignment = std::max(variable.alignment, element_bytes);
    variable.bytes = element_bytes;
    variable.numbered = 0;
    if (reader.accept("<")) {
        variable.numbered = unsigned(reader.take_number());
        reader.expect(">");
    }
    while (reader.accept("[")) {
        variable.bytes *= reader.peek() == "]" ? 0 : unsigned(reader.take_number());
        reader.expect("]");
    }
    variable.initial.clear();
    if (reader.accept("=")) {
        const bool is_list = reader.accept("{");
        do {
            const std::uint64_t value = reader.take_number();
            for (unsigned byte = 0; byte < element_bytes; ++byte) {
                variable.initial.push_back(static_cast<unsigned char>(value >> 8 * byte));
            }
        } while (is_list && reader.accept(","));
        if (is_list) {
            reader.expect("}");
        }
        variable.bytes = std::max(variable.bytes, unsigned(variable.initial.size()));
    }
}

// Nothing, or a list in brackets.
std::vector<Variable> read_parameters(Reader &reader) {
    std::vector<Variable> parameters;
    if (reader.accept("(")) {
        while (!reader.accept(")")) {
            Variable parameter;
            unsigned element_bytes = 0;
            reader.expect(".param");
            read_variable(reader, parameter, element_bytes);
            parameters.push_back(parameter);
            reader.accept(",");
        }
    }
    return parameters;
}

// Passes over a body, and returns the size of the shared variables that it declares or names.
unsigned shared_bytes_in_body(Reader &reader, const std::vector<Variable> &outer) {
    std::set<Text> unseen;
    for (const Variable &variable : outer) {
        if (variable.space == ".shared") {
            unseen.insert(variable.name);
        }
    }
    unsigned bytes = 0;
    int depth = 0;
    do {
        if (reader.peek() == ".shared") {
            for (const Variable &variable : read_declaration(reader)) {
                bytes += variable.bytes;
            }
        } else if (const Text word = reader.take(); unseen.erase(word) != 0) {
            bytes += std::find_if(outer.begin(), outer.end(), [&](const Variable &v) { return v.name == word; })->bytes;
        } else {
            depth += word == "{" ? 1 : word == "}" ? -1 : 0;
        }
    } while (depth > 0);
    return bytes;
}

void read_routine(Reader &reader, Ptx &ptx) {
    Routine routine;
    routine.is_kernel = reader.take() == ".entry";
    routine.results = read_parameters(reader);
    routine.name = reader.take();
    routine.parameters = read_parameters(reader);
    while (reader.peek() != "{") {
        const Text word = reader.take();
        if (word == ";") {
            return;
        }
        if (word == ".maxntid") {
            routine.max_threads = unsigned(reader.take_number());
        }
    }
    routine.body = reader;
    routine.static_shared_bytes = shared_bytes_in_body(reader, ptx.variables);
    ptx.routines.push_back(routine);
}

} // namespace

Text Reader::take() {
    if (peek().empty()) {
        fail("the text ends early", "");
    }
    return next_++->text;
}

bool Reader::accept(Text text) {
    const bool found = peek() == text;
    next_ += found ? 1 : 0;
    return found;
}

void Reader::expect(Text text) {
    if (!accept(text)) {
        fail("expected", text);
    }
}

std::uint64_t Reader::take_number() {
    const bool negative = accept("-");
    const Text word = peek();
    const bool is_float = (word.size() == 10 && word[1] == 'f') || (word.size() == 18 && word[1] == 'd');
    char *end = nullptr;
    const std::uint64_t value = std::strtoull(word.data() + (is_float ? 2 : 0), &end, is_float ? 16 : 0);
    if (word.empty() || end + (*end == 'U' ? 1 : 0) != word.data() + word.size() || (negative && is_float)) {
        fail("not a number that the executor reads", word);
    }
    take();
    return negative ? -value : value;
}

void Reader::fail(const char *problem, Text subject) const {
    broken_rule("PTX line %u: %s: %.*s", line(), problem, int(subject.size()), subject.data());
}

bool starts_declaration(Text word) {
    return word == ".reg" || word == ".param" || word == ".local" || word == ".shared" || word == ".global" ||
           word == ".const";
}

std::vector<Variable> read_declaration(Reader &reader) {
    std::vector<Variable> variables;
    Variable variable;
    variable.space = reader.take();
    unsigned element_bytes = 0;
    do {
        read_variable(reader, variable, element_bytes);
        variables.push_back(variable);
    } while (reader.accept(","));
    reader.expect(";");
    return variables;
}

Ptx::Ptx(Text text) : tokens_(tokens_of(text)) {
    constexpr Text heading = "// jetsum module ";
    if (text.substr(0, heading.size()) == heading) {
        module_name = text.substr(heading.size(), text.find('\n') - heading.size());
    }
    Reader reader(tokens_.data());
    if (!reader.accept(".version")) {
        return;
    }
    const Text number = reader.take();
    version = 10 * (number.front() - '0') + (number.back() - '0');
    reader.expect(".target");
    target = int(std::strtol(reader.take().substr(3).data(), nullptr, 10));
    reader.expect(".address_size");
    address_size = int(reader.take_number());
    while (!reader.peek().empty()) {
        if (reader.peek() == ".entry" || reader.peek() == ".func") {
            read_routine(reader, *this);
        } else if (starts_declaration(reader.peek())) {
            const std::vector<Variable> declared = read_declaration(reader);
            variables.insert(variables.end(), declared.begin(), declared.end());
        } else if (!reader.accept(".visible") && !reader.accept(".weak") && !reader.accept(".extern")) {
            reader.fail("an unknown directive", reader.peek());
        }
    }
}

} // namespace jetsum::simulator
