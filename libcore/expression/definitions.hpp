// The operations as templates, for the two files that instantiate them: blocks.cpp and ptx.cpp.
#pragma once

#include "libcore/expression/math/values.hpp"
#include "libcore/expression/operations.hpp"

#include <cmath>
#include <cstring>

namespace jetsum::expression {

template <typename V, typename Function>
V by_lane(V a, V b, Function function) {
    using T = typename V::Scalar;
    T left[sizeof(V) / sizeof(T)];
    T right[sizeof(V) / sizeof(T)];
    std::memcpy(left, &a, sizeof left);
    std::memcpy(right, &b, sizeof left);
    for (size_t lane = 0; lane < sizeof(V) / sizeof(T); ++lane) {
        left[lane] = function(left[lane], right[lane]);
    }
    std::memcpy(static_cast<void *>(&a), left, sizeof left);
    return a;
}
#define LIBM(name) by_lane(a, b, [](auto u, auto v) { return std::name(u, v); })
#define LIBM1(name) by_lane(a, b, [](auto u, auto) { return std::name(u); })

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
