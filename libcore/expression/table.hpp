// A caller's table of points, which an expression uses as a function.
#pragma once

#include "jetsum/function.h"
#include "kernels/common/portable.hpp"

#include <memory>
#include <string>
#include <vector>

namespace jetsum::expression {

struct Table {
    std::string name;
    u32 count;
    std::vector<u32> as_f32; // the bits of every x, then of every y
    std::vector<u64> as_f64;

    template <typename T>
    const auto *words() const {
        if constexpr (sizeof(T) == sizeof(f32)) {
            return as_f32.data();
        } else {
            return as_f64.data();
        }
    }
};

using Tables = std::vector<std::shared_ptr<const Table>>;

// Throws an invalid argument that names the table and the point.
Tables copied_tables(const jetsum_parse_options &options);

} // namespace jetsum::expression
