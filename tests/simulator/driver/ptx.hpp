// The outline of a module's PTX: its directives, variables and routines. A routine's body stays a run of tokens, which
// only the executor reads.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jetsum::simulator {

struct Token {
    std::string_view text; // a word with its dots, such as "ld.param.u32", or one mark
    unsigned line;
};

// A place among a module's tokens. Text that is not as expected ends the process, naming the line.
class Reader {
public:
    Reader() = default;
    explicit Reader(const Token *next) : next_(next) {}

    std::string_view peek() const { return next_->text; } // empty at the end
    unsigned line() const { return next_->line; }
    std::string_view take();
    bool accept(std::string_view text);
    void expect(std::string_view text);
    // An integer, or the bits of a float such as 0f3F800000.
    std::uint64_t take_number();
    [[noreturn]] void fail(const char *problem, std::string_view subject) const;

private:
    const Token *next_ = nullptr;
};

struct Variable {
    std::string_view space; // such as ".reg" or ".shared"
    std::string_view name;
    unsigned alignment = 1;
    unsigned bytes = 0;    // 0 for an array of no stated length
    unsigned numbered = 0; // 8 for %r<8>
    std::vector<unsigned char> initial;
};

bool starts_declaration(std::string_view word);
// From the state space to the semicolon.
std::vector<Variable> read_declaration(Reader &reader);

struct Routine {
    std::string_view name;
    bool is_kernel = false;
    std::vector<Variable> results;
    std::vector<Variable> parameters;
    unsigned max_threads = 0; // 0 if it has no launch bound
    unsigned static_shared_bytes = 0;
    Reader body; // at its opening brace
};

// It refers to `text`, which must outlive it.
struct Ptx {
    explicit Ptx(std::string_view text);
    Ptx(const Ptx &) = delete;
    Ptx &operator=(const Ptx &) = delete;

    std::string module_name; // from a first line "// jetsum module NAME", which generated code lacks
    int version = 0;         // 63 for 6.3, or 0 if the text is not PTX
    int target = 0;          // 62 for sm_62
    int address_size = 0;
    std::vector<Variable> variables;
    std::vector<Routine> routines; // those that are defined

private:
    std::vector<Token> tokens_;
};

} // namespace jetsum::simulator
