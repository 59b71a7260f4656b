#include "daemon/cli/report.hpp"

#include "daemon/common/number_text.hpp"
#include "daemon/common/text.hpp"

#include <algorithm>

namespace jetsum {
namespace {

constexpr std::size_t most_items_shown = 12;
constexpr std::size_t longest_list_shown = 280; // characters

std::string describe_extents(const Json &list) {
    std::vector<std::string> extents;
    for (const Json *level = &list; level->kind() == Json::Kind::list; level = level->items().data()) {
        extents.push_back(std::to_string(level->items().size()));
        if (level->items().empty()) {
            break;
        }
    }
    return join(extents, " x ");
}

// Shows `budget` numbers at most, from both ends, and notes in `cut` whether any were left out.
std::string describe_list(const Json &value, std::size_t budget, bool &cut) {
    if (value.kind() != Json::Kind::list) {
        return value.text();
    }
    const std::vector<Json> &items = value.items();
    const bool has_rows = !items.empty() && items.front().kind() == Json::Kind::list;
    const std::size_t shown = items.size() <= (has_rows ? budget / 3 : budget) ? items.size() : (has_rows ? 2 : 4);
    std::vector<std::string> parts;
    for (std::size_t index = 0; index < items.size(); ++index) {
        if (shown == items.size() || index < shown / 2 || index >= items.size() - shown / 2) {
            parts.push_back(describe_list(items[index], std::max<std::size_t>(budget / 3, 4), cut));
        } else if (index == shown / 2) {
            parts.emplace_back("...");
        }
    }
    cut = cut || shown < items.size();
    return "[" + join(parts, ", ") + "]";
}

std::string describe_value(const Json &value) {
    if (value.kind() == Json::Kind::object) {
        std::vector<std::string> extents;
        for (const Json &extent : value["shape"].items()) {
            extents.push_back(extent.text());
        }
        const std::string note = value["note"].is_null() ? "" : "; " + value["note"].text();
        return value["file"].text() + " (" + join(extents, " x ") + ", " + value["dtype"].text() + note + ")";
    }
    bool cut = false;
    const std::string text = describe_list(value, most_items_shown, cut);
    if (text.size() > longest_list_shown) {
        return describe_extents(value) + " numbers; --json shows them";
    }
    return cut ? text + " (" + describe_extents(value) + "; --json shows all)" : text;
}

std::string describe_timing(const Json &timing) {
    std::vector<std::string> parts;
    for (const std::string &key : timing.keys()) {
        const double milliseconds = timing[key].number();
        if (key != "total_ms" && (key == "kernel_ms" || milliseconds > 0)) {
            parts.push_back(key.substr(0, key.rfind('_')) + " " + format_milliseconds(milliseconds));
        }
    }
    return format_milliseconds(timing["total_ms"].number()) + " (" + join(parts, ", ") + ")";
}

} // namespace

std::string describe_result(const Json &result, const std::string &sketch) {
    const std::string job = printable(result["job"].text());
    std::string warnings;
    for (const Json &warning : result["warnings"].items()) {
        warnings += "warning: " + printable(warning.text()) + "\n";
    }
    if (result["status"].text() != "ok") {
        const Json &error = result["error"];
        return job + printable(" failed (" + error["code"].text() + "): " + error["message"].text()) + "\n" + warnings;
    }
    const Json &values = result["result"];
    int width = 4;
    for (const std::string &key : values.keys()) {
        width = std::max(width, static_cast<int>(key.size()));
    }
    const auto row = [width](const std::string &label, const std::string &text) {
        return printable(format("  %-*s  ", width, label.c_str()) + text) + "\n";
    };

    std::string text = job + printable(": " + result["kernel"].text() + " on " + result["device"].text()) + "\n";
    for (const std::string &key : values.keys()) {
        text += row(key, describe_value(values[key]));
    }
    for (const std::string &line : split(sketch, '\n')) {
        text += row("", line);
    }
    if (!result["plot"].is_null()) {
        text += row("plot", result["plot"].text());
    }
    if (!result["fallback_reason"].is_null()) {
        text += row("note", "the GPU was not used: " + result["fallback_reason"].text());
    }
    return text + row("time", describe_timing(result["timing"])) + warnings;
}

} // namespace jetsum
