// Takes an expression's text apart into symbols, names and numbers, and says where it is wrong.
#pragma once

#include "kernels/common/portable.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace jetsum::expression {

using Text = std::string_view;

bool is_name(Text word);

// In any letter case.
bool same_word(Text a, Text b);

// For a message, and cut short if it is long.
std::string quoted(Text word);

// Each call first passes over blank space. A copy remembers the place.
class Scanner {
public:
    explicit Scanner(const char *text) : text_(text), next_(text) {}

    const char *place();
    char peek() { return *place(); }

    // Each takes nothing unless it comes next. A name is then empty.
    bool accept(Text symbol);
    bool accept_word(Text word);
    Text accept_name();
    std::optional<f64> accept_number();

    int column_of(const char *where) const { return int(where - text_) + 1; }
    [[noreturn]] void fail_at(const char *where, const std::string &cause) const;
    [[noreturn]] void expected(const char *what);

private:
    const char *text_;
    const char *next_;
};

} // namespace jetsum::expression
