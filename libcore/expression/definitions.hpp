// The operations as templates, for the two files that instantiate them: blocks.cpp and ptx.cpp.
#pragma once

#include "libcore/expression/math/algebraic.hpp"
#include "libcore/expression/math/special.hpp"
#include "libcore/expression/operations.hpp"

namespace jetsum::expression {

template <Operation operation>
struct Definition;

#define JETSUM_DEFINITION(name, text, operands, instructions, definition)                                              \
    template <>                                                                                                        \
    struct Definition<Operation::name> {                                                                               \
        template <typename V>                                                                                          \
        static V of(V a, [[maybe_unused]] V b, [[maybe_unused]] V c) {                                                 \
            return definition;                                                                                         \
        }                                                                                                              \
    };
JETSUM_OPERATIONS(JETSUM_DEFINITION)
#undef JETSUM_DEFINITION

} // namespace jetsum::expression
