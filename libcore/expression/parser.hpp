// From the text of an expression to its program. jetsum/function.h gives the grammar.
#pragma once

#include "libcore/expression/function.hpp"

namespace jetsum::expression {

struct Name {
    std::string text;
    int column; // of its first use
};

struct ParsedFormula {
    Function function;
    std::vector<Name> names; // of its parameters, in the order of their first use
};

// Both throw an invalid argument that gives the column. `options` may be null.
Function parse_function(const char *text, const char *const *parameter_names, u32 parameter_count,
                        const jetsum_parse_options *options);

// Every word that has no other meaning becomes a parameter, `x` too.
ParsedFormula parse_formula(const char *text, const jetsum_parse_options *options);

} // namespace jetsum::expression
