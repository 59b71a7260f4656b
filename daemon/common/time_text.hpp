// Dates and times as seconds since 1970. They are in UTC unless they have an offset: the machine's zone plays no part.
#pragma once

#include "daemon/common/number_text.hpp"

namespace jetsum {

// The last minute that was read, as "2024-06-01T12:00". A log stays in one for many rows.
struct LastMinute {
    static constexpr std::size_t length = 16;

    char text[length] = {};
    std::optional<std::int64_t> seconds;
};

// False unless all of the text is a time, on a day that exists. `format` is strptime's, with %f for a second's
// fraction. If it is empty, the time starts with its year: ISO 8601, or the same with '/' or a space.
bool parse_time(std::string_view text, const std::string &format, ParsedNumber &seconds, LastMinute *last = nullptr);

} // namespace jetsum
