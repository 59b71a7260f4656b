#include "daemon/formats/table/lines.hpp"

#include "daemon/common/text.hpp"

#include <algorithm>

namespace jetsum {
namespace {

constexpr std::size_t block_size = 65536;
constexpr std::size_t longest_line = std::size_t{32} << 20;
constexpr std::size_t longest_quoted_row = 65536; // when it spans lines

enum class Quoting { closed, open, text_after_quote };

// A doubled quote stays doubled: only names care, and they are compared without quotes.
template <bool may_have_quotes = true>
Quoting split_cells(std::string_view line, char delimiter, Cells &cells) {
    const auto is_padding = [&](char character) {
        return character == ' ' || (character == '\t' && delimiter != '\t');
    };
    Quoting quoting = Quoting::closed;
    cells.clear();
    for (std::size_t start = 0, end = 0; end < line.size() || start == 0; start = end + 1) {
        while (start < line.size() && line[start] <= ' ' && is_padding(line[start])) {
            ++start;
        }
        if (start == line.size() && delimiter == runs_of_blanks) {
            break;
        }
        const bool is_quoted = may_have_quotes && start < line.size() && line[start] == '"';
        std::size_t closing = is_quoted ? std::min(line.find('"', start + 1), line.size()) : start;
        while (is_quoted && line.substr(closing, 2) == "\"\"") {
            closing = std::min(line.find('"', closing + 2), line.size());
        }
        end = delimiter == runs_of_blanks
                  ? std::size_t(std::find_if(line.begin() + closing, line.end(), is_padding) - line.begin())
              : delimiter == no_delimiter && !may_have_quotes ? line.size()
                                                              : std::min(line.find(delimiter, closing), line.size());
        std::size_t stop = end;
        while (stop > closing && line[stop - 1] <= ' ' && is_padding(line[stop - 1])) {
            --stop;
        }
        if (is_quoted && stop <= closing + 1) {
            quoting = closing == line.size() ? Quoting::open : quoting;
            cells.push_back(trim(line.substr(start + 1, closing - start - 1)));
        } else {
            quoting = is_quoted ? Quoting::text_after_quote : quoting;
            cells.emplace_back(line.data() + start, stop - start);
        }
    }
    return quoting;
}

} // namespace

Cells cells_of(std::string_view line, char delimiter) {
    Cells cells;
    split_cells(line, delimiter, cells);
    return cells;
}

LineReader::LineReader(const SourceFile &file)
    : file_(file), decoder_(file.read_up_to(0, 4)), offset_(decoder_.mark_size()) {}

bool LineReader::read_block() {
    block_.resize(static_cast<std::size_t>(std::min<std::uint64_t>(block_size, file_.size() - offset_)));
    file_.read(offset_, block_.data(), block_.size());
    text_.erase(0, start_);
    next_ -= start_;
    start_ = 0;
    const std::size_t unsettled = text_.empty() ? 0 : text_.size() - 1; // a return at the end may yet get its feed
    const std::size_t taken = decoder_.decode(block_, text_);
    offset_ += taken;
    if (text_.find('\0', unsettled) != std::string::npos) { // a log may be padded with more than a line could hold
        const auto are_zero = [](char left, char right) { return (left | right) == 0; };
        text_.erase(std::unique(text_.begin() + static_cast<std::ptrdiff_t>(unsettled), text_.end(), are_zero),
                    text_.end());
    }
    const std::string_view text = text_;
    for (std::size_t at = text.find('\r', unsettled); at < text.size() - 1; at = text.find('\r', at + 1)) {
        if (text[at + 1] != '\n') {
            text_[at] = '\n';
        }
    }
    is_plain_ = text.find('"') == std::string_view::npos && text.find('#') == std::string_view::npos;
    return taken > 0;
}

std::size_t LineReader::read_to_line_end() {
    for (;;) {
        const std::size_t searched = std::max(text_.size(), next_ + 1) - 1 - start_;
        if (searched > longest_line) {
            file_.fail(number_, "the line is longer than the limit of " + format_bytes(longest_line));
        }
        if (!read_block()) {
            return text_.size();
        }
        const std::size_t found = text_.find('\n', searched);
        if (found != std::string::npos) {
            return found;
        }
    }
}

RowReader::RowReader(const SourceFile &file, const TableOptions &options, std::int64_t skipped_lines)
    : file_(file), lines_(file), delimiter_(options.delimiter), has_comments_(options.comments != false) {
    while (skipped_lines > 0 && lines_.advance()) {
        --skipped_lines;
    }
}

const Cells &RowReader::split() {
    lines_.is_plain() ? split_cells<false>(text_, delimiter_, cells_) : split_cells(text_, delimiter_, cells_);
    return cells_;
}

// Spreadsheets write an empty row as bare delimiters. A lone "" is a one-column table's empty cell.
bool RowReader::examine_line() {
    is_comment_ = has_comments_ && is_comment_line(text_);
    const bool has_quote = text_.find('"') != std::string_view::npos;
    if (is_comment_) {
        text_ = without_comment_marker(text_);
    } else if (has_quote) {
        read_quoted_row();
    } else if (has_comments_) {
        text_ = without_trailing_comment(text_);
    }
    const auto is_filled = [](std::string_view cell) { return !unpadded(cell).empty(); };
    return (!text_.empty() && text_.front() >= 'A' && text_.front() <= 'z' && text_.front() != delimiter_) ||
           (cells().size() == 1 && has_quote) || std::any_of(cells_.begin(), cells_.end(), is_filled);
}

void RowReader::read_quoted_row() {
    for (Quoting quoting = split_cells(text_, delimiter_, cells_); quoting == Quoting::open;) {
        const bool extended = text_.size() <= longest_quoted_row && lines_.extend();
        text_ = lines_.line();
        quoting = split_cells(text_, delimiter_, cells_);
        // Two stray quotes would otherwise swallow the rows between them.
        if (!extended || quoting == Quoting::text_after_quote) {
            file_.fail(line(), "a quote opens on this line and is not closed");
        }
    }
    is_split_ = true;
}

// A leading tab may be an empty first cell, so only spaces may come before the marker.
bool is_comment_line(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const bool has_sign = starts_with(line, "#") && !is_spreadsheet_error(line.substr(0, line.find_first_of(",;|\t ")));
    return has_sign || starts_with(line, "%") || starts_with(line, "//") || starts_with(line, "```");
}

std::string_view without_comment_marker(std::string_view line) {
    return line.substr(std::min(line.find_first_not_of("#%/` "), line.size()));
}

// Only "# " after a number and a blank starts one, since text cells hold the sign too: "probe #2".
std::string_view without_trailing_comment(std::string_view line) {
    const std::size_t marker = std::min(line.find('#'), line.size());
    const std::size_t end = line.substr(0, marker).find_last_not_of(" \t") + 1;
    const bool has_comment =
        starts_with(line.substr(marker), "# ") && end > 0 && end < marker && is_digit(line[end - 1]);
    return has_comment ? line.substr(0, end) : line;
}

} // namespace jetsum
