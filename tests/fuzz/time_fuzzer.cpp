// Fuzzes the reader of times. A first line, if there are two, is the format.
#include "daemon/common/time_text.hpp"

#include <cmath>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const char *data, std::size_t size) {
    const std::string_view text(data, size);
    const std::size_t start = text.find('\n') + 1;
    jetsum::ParsedNumber seconds;
    const bool is_time =
        jetsum::parse_time(text.substr(start), std::string(text.substr(0, start > 0 ? start - 1 : 0)), seconds);
    // What is remembered from the input before may make no difference.
    static jetsum::LastMinute last;
    jetsum::ParsedNumber again;
    if (start == 0 &&
        (jetsum::parse_time(text, "", again, &last) != is_time || (is_time && again.value != seconds.value))) {
        std::abort();
    }
    constexpr double year_10000 = 2.6e11;
    if (is_time && start == 0 && !(std::fabs(seconds.value) < year_10000)) {
        std::abort();
    }
    return 0;
}
