// Shapes, and elements whose type is known only at run time.
#pragma once

#include "daemon/common/number_text.hpp"
#include "jetsum.h"

#include <cstdint>
#include <string>
#include <vector>

namespace jetsum {

using Shape = std::vector<std::int64_t>;

// Both stop at absurd_size, which no file or memory reaches, so that sizes can be added and compared safely.
constexpr std::int64_t absurd_size = std::int64_t{1} << 56;
std::int64_t element_count(const Shape &shape);
std::uint64_t byte_count(jetsum_dtype dtype, const Shape &shape);

std::string shape_text(const Shape &shape); // "480 x 640"

inline bool is_float(jetsum_dtype dtype) {
    return dtype == JETSUM_F32 || dtype == JETSUM_F64;
}

// Packed elements that the CPU may read.
struct ArrayData {
    const void *data;
    jetsum_dtype dtype;
    Shape shape;

    const char *element(std::int64_t index) const;
    double number(std::int64_t index) const;
    std::string text(std::int64_t index) const; // reads back as the same element
};

// False if the number does not fit the type. A float type takes whatever is in its range, rounded.
bool store_number(const ParsedNumber &number, jetsum_dtype dtype, void *element);

// Returns how many elements were converted: fewer than `count` if the next one does not fit.
std::size_t convert_elements(const void *from, jetsum_dtype from_type, void *to, jetsum_dtype to_type,
                             std::size_t count);

// Infinite if it is too large, and canonical if it is a NaN.
float nearest_float(double value);

void swap_byte_order(void *data, std::size_t element_size, std::size_t count);

} // namespace jetsum
