// Numbers to and from text, exactly and without the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace jetsum {

struct ParsedNumber {
    double value = 0;            // correctly rounded
    bool is_whole = false;       // the text is exactly a whole number below 2^64 in magnitude, as "7" and "1e3" are
    bool overflowed = false;     // the text is finite, but too large for a double
    std::uint64_t magnitude = 0; // if is_whole
};

// The whole text must be a decimal number with an optional sign and exponent (E, or Fortran's D), or nan, inf or
// infinity in any letter case. With a decimal mark of 0, it may have none.
bool parse_number(std::string_view text, ParsedNumber &number, char decimal_mark = '.');

// The same, but quicker, since it leaves `is_whole` false.
bool parse_real(std::string_view text, ParsedNumber &number, char decimal_mark = '.');

// A size such as "4096", "64K", "1.5 GB" or "2GiB". Every prefix is a power of 1024.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

// The fewest digits that read back as the same number; "nan", "inf" or "-inf" if it is not finite.
std::string format_number(double value);
std::string format_number(float value);

// For people: "512 B", "1.5 GiB"; "0.020 ms", "3.10 s".
std::string format_bytes(std::uint64_t bytes);
std::string format_milliseconds(double milliseconds);

} // namespace jetsum
