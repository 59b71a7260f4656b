#include "daemon/common/number_text.hpp"

#include "daemon/common/text.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fast_float/fast_float.h>
#include <limits>

namespace jetsum {
namespace {

// A double cannot tell 2^53 + 1 from 2^53, nor 1 + 1e-20 from 1, so this goes by the digits.
bool read_magnitude(std::string_view text, std::uint64_t &magnitude) {
    const std::string_view mantissa = text.substr(0, text.find_first_of("eEdD"));
    const std::string exponent(text.substr(std::min(mantissa.size() + 1, text.size())));
    const std::size_t mark = std::min(mantissa.find_first_of(".,"), mantissa.size() - 1);
    std::string digits;
    std::copy_if(mantissa.begin(), mantissa.end(), std::back_inserter(digits), is_digit);
    const std::size_t significant = digits.find_last_not_of('0') + 1;
    const double zeros = std::strtod(exponent.c_str(), nullptr) + static_cast<double>(digits.size() - significant) -
                         static_cast<double>(mantissa.size() - 1 - mark);
    if (significant > 0 && (zeros < 0 || zeros > std::numeric_limits<std::uint64_t>::digits10)) {
        return false;
    }
    digits.resize(significant);
    digits.append(significant > 0 ? static_cast<std::size_t>(zeros) : 1, '0');
    errno = 0;
    magnitude = std::strtoull(digits.c_str(), nullptr, 10);
    return errno == 0;
}

[[gnu::cold, gnu::noinline]] bool parse_with_d_exponent(std::string_view text, std::size_t letter, ParsedNumber &number,
                                                        char mark) {
    return parse_real(std::string(text).replace(letter, 1, "e"), number, mark);
}

template <typename Float>
std::string shortest_text(Float value) {
    if (!std::isfinite(value)) {
        return std::isnan(value) ? "nan" : (value < 0 ? "-inf" : "inf");
    }
    char text[64];
    // Any shorter form is this one's with trailing zeros, which %g drops; subnormals aside.
    int digits = std::isnormal(value) ? std::numeric_limits<Float>::digits10 : 1;
    for (;; ++digits) {
        std::snprintf(text, sizeof text, "%.*g", digits, static_cast<double>(value));
        ParsedNumber back;
        if (digits == std::numeric_limits<Float>::max_digits10 ||
            (parse_real(text, back) && static_cast<Float>(back.value) == value)) {
            return text;
        }
    }
}

} // namespace

[[gnu::flatten]] bool parse_real(std::string_view text, ParsedNumber &number, char decimal_mark) {
    number = {};
    if (text.size() > 1 && text[0] == '+' && text[1] != '-') {
        text.remove_prefix(1);
    }
    const char *end = text.data() + text.size();
    const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark != 0 ? decimal_mark : '\n');
    const auto parsed = fast_float::from_chars_advanced(text.data(), end, number.value, options);
    if (parsed.ec == std::errc::invalid_argument) {
        return false;
    }
    if (parsed.ptr != end) {
        return (*parsed.ptr == 'd' || *parsed.ptr == 'D') &&
               parse_with_d_exponent(text, static_cast<std::size_t>(parsed.ptr - text.data()), number, decimal_mark);
    }
    if (!std::isfinite(number.value)) {
        number.overflowed = is_digit(text.back()) || text.back() == decimal_mark;
        number.value = std::isnan(number.value) ? std::numeric_limits<double>::quiet_NaN() : number.value;
    }
    return true;
}

bool parse_number(std::string_view text, ParsedNumber &number, char decimal_mark) {
    if (!parse_real(text, number, decimal_mark)) {
        return false;
    }
    const double size = std::fabs(number.value);
    if (size > 0x1p64 || std::trunc(size) != size) {
        return true;
    }
    // Up to 15 digits survive in a double.
    if (text.size() <= 15 && size < 1e15 && (size > 0 || text.size() == 1)) {
        number.is_whole = true;
        number.magnitude = static_cast<std::uint64_t>(size);
    } else {
        number.is_whole = read_magnitude(text, number.magnitude);
    }
    return true;
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
    const std::size_t unit_start = text.find_last_of("0123456789") + 1;
    const std::string unit = lower_case(trim(text.substr(unit_start)));
    ParsedNumber number;
    if (!parse_number(trim(text.substr(0, unit_start)), number)) {
        return std::nullopt;
    }
    double bytes = number.value;
    if (!unit.empty() && unit != "b") {
        const std::size_t prefix = std::string_view("kmgt").find(unit.front());
        const std::string rest = unit.substr(1);
        if (prefix == std::string_view::npos || (!rest.empty() && rest != "b" && rest != "ib")) {
            return std::nullopt;
        }
        bytes = std::ldexp(bytes, 10 * static_cast<int>(prefix + 1));
    }
    if (!(bytes >= 0 && bytes < 0x1p63)) {
        return std::nullopt;
    }
    return static_cast<std::uint64_t>(bytes);
}

std::string format_number(double value) {
    return shortest_text(value);
}

std::string format_number(float value) {
    return shortest_text(value);
}

std::string format_bytes(std::uint64_t bytes) {
    if (bytes < 1024) {
        return std::to_string(bytes) + " B";
    }
    double size = static_cast<double>(bytes) / 1024;
    const char *prefix = "KMGTPE";
    for (; size >= 1024; ++prefix) {
        size /= 1024;
    }
    return format("%.1f %ciB", size, *prefix);
}

std::string format_milliseconds(double milliseconds) {
    if (milliseconds >= 1000) {
        return format("%.2f s", milliseconds / 1000);
    }
    return format("%.*f ms", milliseconds < 1 ? 3 : (milliseconds < 100 ? 2 : 0), milliseconds);
}

} // namespace jetsum
