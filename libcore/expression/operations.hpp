// Every operation that an expression can apply.
#pragma once

#include "kernels/common/portable.hpp"

namespace jetsum::expression {

// The name in code and in text; how many operands; roughly how many instructions a GPU takes; and the definition, over
// the values a, b and c of math/values.hpp.
#define JETSUM_OPERATIONS(ROW)                                                                                         \
    ROW(negate, "-", 1, 1, -a)                                                                                         \
    ROW(add, "+", 2, 1, a + b)                                                                                         \
    ROW(subtract, "-", 2, 1, a - b)                                                                                    \
    ROW(multiply, "*", 2, 1, (a * b))                                                                                  \
    ROW(divide, "/", 2, 12, a / b)                                                                                     \
    ROW(less, "<", 2, 2, math::one_if<V>(a < b))                                                                       \
    ROW(less_or_equal, "<=", 2, 2, math::one_if<V>(a <= b))                                                            \
    ROW(greater, ">", 2, 2, math::one_if<V>(a > b))                                                                    \
    ROW(greater_or_equal, ">=", 2, 2, math::one_if<V>(a >= b))                                                         \
    ROW(equal, "==", 2, 2, math::one_if<V>(a == b))                                                                    \
    ROW(unequal, "!=", 2, 2, math::one_if<V>(a != b))                                                                  \
    ROW(both, "and", 2, 3, math::one_if<V>((a != 0) & (b != 0)))                                                       \
    ROW(either, "or", 2, 3, math::one_if<V>((a != 0) | (b != 0)))                                                      \
    ROW(min, "min", 2, 3, math::min(a, b))                                                                             \
    ROW(max, "max", 2, 3, math::max(a, b))                                                                             \
    ROW(choose, "if", 3, 2, choose(a != 0, b, c))                                                                      \
    ROW(clip, "clip", 3, 6, math::min(math::max(a, b), c))                                                             \
    ROW(abs, "abs", 1, 1, abs(a))                                                                                      \
    ROW(sign, "sign", 1, 4, math::sign(a))                                                                             \
    ROW(floor, "floor", 1, 4, floor(a))                                                                                \
    ROW(ceil, "ceil", 1, 4, -floor(-a))                                                                                \
    ROW(round, "round", 1, 5, math::round(a))                                                                          \
    ROW(isnan, "isnan", 1, 2, math::one_if<V>(math::is_nan(a)))                                                        \
    ROW(isfinite, "isfinite", 1, 2, math::one_if<V>(abs(a) < math::infinite))                                          \
    ROW(sqrt, "sqrt", 1, 12, sqrt(a))                                                                                  \
    ROW(pow, "pow", 2, 100, LIBM(pow))                                                                                 \
    ROW(sin, "sin", 1, 30, LIBM1(sin))                                                                                 \
    ROW(cos, "cos", 1, 30, LIBM1(cos))                                                                                 \
    ROW(tan, "tan", 1, 40, LIBM1(tan))                                                                                 \
    ROW(asin, "asin", 1, 30, LIBM1(asin))                                                                              \
    ROW(acos, "acos", 1, 30, LIBM1(acos))                                                                              \
    ROW(atan, "atan", 1, 35, LIBM1(atan))                                                                              \
    ROW(sinh, "sinh", 1, 30, LIBM1(sinh))                                                                              \
    ROW(cosh, "cosh", 1, 20, LIBM1(cosh))                                                                              \
    ROW(tanh, "tanh", 1, 25, LIBM1(tanh))                                                                              \
    ROW(exp, "exp", 1, 15, LIBM1(exp))                                                                                 \
    ROW(log, "log", 1, 25, LIBM1(log))                                                                                 \
    ROW(log10, "log10", 1, 25, LIBM1(log10))                                                                           \
    ROW(erf, "erf", 1, 30, LIBM1(erf))

#define JETSUM_ENUMERATOR(name, text, operands, instructions, definition) name,
enum class Operation : u8 { JETSUM_OPERATIONS(JETSUM_ENUMERATOR) table, constant, parameter, variable };
#undef JETSUM_ENUMERATOR

constexpr int defined_operations = int(Operation::table);
constexpr Operation first_function = Operation::min; // from here on, text calls them by name

struct OperationFacts {
    const char *name;
    int operands;
    int instructions;
};

#define JETSUM_FACTS(name, text, operands, instructions, definition) {text, operands, instructions},
inline constexpr OperationFacts operation_facts[] = {
    JETSUM_OPERATIONS(JETSUM_FACTS){"table", 1, 50}, {"constant", 0, 0}, {"parameter", 0, 1}, {"x", 0, 0}};
#undef JETSUM_FACTS

constexpr const OperationFacts &facts_of(Operation operation) {
    return operation_facts[int(operation)];
}

constexpr bool is_comparison(Operation operation) {
    return operation >= Operation::less && operation <= Operation::unequal;
}

// f32 has no code of its own for these: it rounds their f64 value.
constexpr bool is_only_f64(Operation operation) {
    return operation > Operation::erf && operation < Operation::table;
}

} // namespace jetsum::expression
