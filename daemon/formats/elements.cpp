#include "daemon/formats/elements.hpp"

#include "daemon/common/text.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace jetsum {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file formats assume a little-endian machine");

// Calls `visit` with a zero of the type that `dtype` names.
template <typename Visitor>
auto with_type(jetsum_dtype dtype, const Visitor &visit) {
    switch (dtype) {
    case JETSUM_U8:
        return visit(std::uint8_t{});
    case JETSUM_I8:
        return visit(std::int8_t{});
    case JETSUM_U16:
        return visit(std::uint16_t{});
    case JETSUM_I16:
        return visit(std::int16_t{});
    case JETSUM_U32:
        return visit(std::uint32_t{});
    case JETSUM_I32:
        return visit(std::int32_t{});
    case JETSUM_U64:
        return visit(std::uint64_t{});
    case JETSUM_I64:
        return visit(std::int64_t{});
    case JETSUM_F32:
        return visit(float{});
    default:
        return visit(double{});
    }
}

template <typename Type>
Type load(const void *data, std::size_t index = 0) {
    Type value;
    std::memcpy(&value, static_cast<const char *>(data) + index * sizeof value, sizeof value);
    return value;
}

template <typename To, typename From>
bool fits([[maybe_unused]] From value) {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_same<To, float>::value && std::is_same<From, double>::value) {
        constexpr double rounds_to_infinity = 0x1.ffffffp127;
        return !(std::fabs(value) >= rounds_to_infinity) || std::isinf(value);
    } else if constexpr (!Limits::is_integer) {
        return true;
    } else if constexpr (std::is_floating_point<From>::value) {
        constexpr From past_largest = 2 * static_cast<From>(std::uint64_t{1} << (Limits::digits - 1));
        return value >= static_cast<From>(Limits::min()) && value < past_largest && std::trunc(value) == value;
    } else {
        if (value > 0) {
            return static_cast<std::uint64_t>(value) <= static_cast<std::uint64_t>(Limits::max());
        }
        return static_cast<std::int64_t>(value) >= static_cast<std::int64_t>(Limits::min());
    }
}

// A conversion widens and then narrows, which takes 40 loops where converting directly would take 100.
template <typename Wide>
std::size_t narrow(const Wide *from, void *to, jetsum_dtype to_type, std::size_t count) {
    return with_type(to_type, [&](auto element) {
        std::size_t index = 0;
        for (; index < count && fits<decltype(element)>(from[index]); ++index) {
            element = static_cast<decltype(element)>(from[index]);
            std::memcpy(static_cast<char *>(to) + index * sizeof element, &element, sizeof element);
        }
        return index;
    });
}

template <typename Type>
using Widest = std::conditional_t<std::is_floating_point<Type>::value, double,
                                  std::conditional_t<std::is_same<Type, std::uint64_t>::value, Type, std::int64_t>>;

template <typename From>
std::size_t convert_from(const void *from, void *to, jetsum_dtype to_type, std::size_t count) {
    constexpr std::size_t block = 512;
    Widest<From> wide[block];
    for (std::size_t done = 0; done < count; done += block) {
        const std::size_t size = std::min(block, count - done);
        for (std::size_t index = 0; index < size; ++index) {
            wide[index] = load<From>(from, done + index); // NOLINT(bugprone-signed-char-misuse): i8 is a number
        }
        char *target = static_cast<char *>(to) + done * jetsum_dtype_size(to_type);
        const std::size_t converted = narrow(wide, target, to_type, size);
        if (converted < size) {
            return done + converted;
        }
    }
    return count;
}

template <typename Word, typename Swap>
void swap_words(void *data, std::size_t count, Swap swap) {
    for (std::size_t index = 0; index < count; ++index) {
        const Word word = swap(load<Word>(data, index));
        std::memcpy(static_cast<char *>(data) + index * sizeof word, &word, sizeof word);
    }
}

} // namespace

std::int64_t element_count(const Shape &shape) {
    std::int64_t count = 1;
    for (const std::int64_t extent : shape) {
        count = extent != 0 && count > absurd_size / extent ? absurd_size : count * extent;
    }
    return count;
}

std::uint64_t byte_count(jetsum_dtype dtype, const Shape &shape) {
    const auto size = static_cast<std::int64_t>(jetsum_dtype_size(dtype));
    return static_cast<std::uint64_t>(std::min(element_count(shape) * size, absurd_size));
}

std::string shape_text(const Shape &shape) {
    std::vector<std::string> extents;
    for (const std::int64_t extent : shape) {
        extents.push_back(std::to_string(extent));
    }
    return join(extents, " x ");
}

const char *ArrayData::element(std::int64_t index) const {
    return static_cast<const char *>(data) + static_cast<std::size_t>(index) * jetsum_dtype_size(dtype);
}

double ArrayData::number(std::int64_t index) const {
    const auto at = static_cast<std::size_t>(index);
    return with_type(dtype, [&](auto zero) { return static_cast<double>(load<decltype(zero)>(data, at)); });
}

std::string ArrayData::text(std::int64_t index) const {
    return with_type(dtype, [&](auto zero) {
        const auto value = load<decltype(zero)>(element(index));
        if constexpr (std::is_floating_point<decltype(zero)>::value) {
            return format_number(value);
        } else {
            return std::to_string(value);
        }
    });
}

bool store_number(const ParsedNumber &number, jetsum_dtype dtype, void *element) {
    if (dtype == JETSUM_F64) {
        std::memcpy(element, &number.value, sizeof number.value);
        return !number.overflowed;
    }
    if (dtype == JETSUM_F32) {
        return !number.overflowed && narrow(&number.value, element, dtype, 1) == 1;
    }
    if (!number.is_whole) {
        return false;
    }
    if (number.value >= 0) {
        return narrow(&number.magnitude, element, dtype, 1) == 1;
    }
    const auto negative = static_cast<std::int64_t>(0 - number.magnitude);
    return negative < 0 && narrow(&negative, element, dtype, 1) == 1;
}

std::size_t convert_elements(const void *from, jetsum_dtype from_type, void *to, jetsum_dtype to_type,
                             std::size_t count) {
    return with_type(from_type, [&](auto zero) { return convert_from<decltype(zero)>(from, to, to_type, count); });
}

float nearest_float(double value) {
    if (std::isnan(value)) {
        return std::numeric_limits<float>::quiet_NaN();
    }
    return fits<float>(value) ? static_cast<float>(value) : (value < 0 ? -HUGE_VALF : HUGE_VALF);
}

void swap_byte_order(void *data, std::size_t element_size, std::size_t count) {
    if (element_size == 2) {
        swap_words<std::uint16_t>(data, count, [](std::uint16_t word) { return __builtin_bswap16(word); });
    } else if (element_size == 3) {
        for (char *bytes = static_cast<char *>(data); count > 0; --count, bytes += 3) {
            std::swap(bytes[0], bytes[2]);
        }
    } else if (element_size == 4) {
        swap_words<std::uint32_t>(data, count, [](std::uint32_t word) { return __builtin_bswap32(word); });
    } else if (element_size == 8) {
        swap_words<std::uint64_t>(data, count, [](std::uint64_t word) { return __builtin_bswap64(word); });
    }
}

} // namespace jetsum
