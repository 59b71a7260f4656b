#include "daemon/formats/table/lines.hpp"

#include "daemon/common/text.hpp"

#include <algorithm>
#include <cstring>

namespace jetsum {
namespace {

constexpr std::size_t block_size = 65536;
constexpr std::size_t longest_line = std::size_t{32} << 20;
constexpr std::size_t longest_quoted_row = 65536; // when it spans lines

enum class Quoting { closed, open, text_after_quote };

class CellSplitter {
public:
    CellSplitter(std::string_view line, char delimiter)
        : at_(line.data()), end_(line.data() + line.size()), delimiter_(delimiter) {}

    Quoting split(Cells &cells) {
        cells.clear();
        for (;; ++at_) {
            while (at_ != end_ && is_padding(*at_)) {
                ++at_;
            }
            if (at_ == end_ && delimiter_ == runs_of_blanks) {
                return quoting_;
            }
            const std::string_view cell = at_ != end_ && *at_ == '"' ? take_quoted() : take_plain();
            cells.emplace_back(cell.data(), cell.size());
            if (at_ == end_) {
                return quoting_;
            }
        }
    }

private:
    bool is_padding(char character) const { return character == ' ' || (character == '\t' && delimiter_ != '\t'); }

    const char *find_delimiter() const {
        if (delimiter_ == runs_of_blanks) {
            return std::find_if(at_, end_, [](char character) { return character == ' ' || character == '\t'; });
        }
        const void *found = at_ != end_ ? std::memchr(at_, delimiter_, static_cast<std::size_t>(end_ - at_)) : nullptr;
        return found != nullptr ? static_cast<const char *>(found) : end_;
    }

    std::string_view take_plain() {
        const char *start = at_;
        const char *stop = find_delimiter();
        at_ = stop;
        while (stop != start && is_padding(stop[-1])) {
            --stop;
        }
        return {start, static_cast<std::size_t>(stop - start)};
    }

    // A doubled quote stays doubled: only names care, and they are compared without quotes.
    std::string_view take_quoted() {
        const char *opening = at_;
        const char *closing = std::find(opening + 1, end_, '"');
        while (end_ - closing > 1 && closing[1] == '"') {
            closing = std::find(closing + 2, end_, '"');
        }
        at_ = closing == end_ ? end_ : closing + 1;
        if (closing == end_) {
            quoting_ = Quoting::open;
        } else if (!take_plain().empty()) {
            quoting_ = Quoting::text_after_quote;
            return {opening, static_cast<std::size_t>(at_ - opening)};
        }
        return trim({opening + 1, static_cast<std::size_t>(closing - opening - 1)});
    }

    const char *at_;
    const char *end_;
    char delimiter_;
    Quoting quoting_ = Quoting::closed;
};

} // namespace

Cells cells_of(std::string_view line, char delimiter) {
    Cells cells;
    CellSplitter(line, delimiter).split(cells);
    return cells;
}

LineReader::LineReader(const SourceFile &file)
    : file_(file), decoder_(file.read_up_to(0, 4)), offset_(decoder_.mark_size()) {}

bool LineReader::read_block() {
    const std::string bytes = file_.read_up_to(offset_, block_size);
    text_.erase(0, start_);
    next_ -= start_;
    start_ = 0;
    const std::size_t unsettled = text_.empty() ? 0 : text_.size() - 1; // a return at the end may yet get its feed
    const std::size_t taken = decoder_.decode(bytes, text_);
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
    CellSplitter(text_, delimiter_).split(cells_);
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
    for (Quoting quoting = CellSplitter(text_, delimiter_).split(cells_); quoting == Quoting::open;) {
        const bool extended = text_.size() <= longest_quoted_row && lines_.extend();
        text_ = lines_.line();
        quoting = CellSplitter(text_, delimiter_).split(cells_);
        // Two stray quotes would otherwise swallow the rows between them.
        if (!extended || quoting == Quoting::text_after_quote) {
            file_.fail(line(), "a quote opens on this line and is not closed");
        }
    }
    is_split_ = true;
}

bool is_comment_line(std::string_view line) {
    // A leading tab may be an empty first cell, so only spaces may come before the marker.
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (starts_with(line, "#")) {
        return !is_spreadsheet_error(line.substr(0, line.find_first_of(",;|\t ")));
    }
    return starts_with(line, "%") || starts_with(line, "//") || starts_with(line, "```");
}

std::string_view without_comment_marker(std::string_view line) {
    return line.substr(std::min(line.find_first_not_of("#%/` "), line.size()));
}

// Only "# " after a number and a blank starts one, since text cells hold the sign too: "probe #2".
std::string_view without_trailing_comment(std::string_view line) {
    const std::size_t marker = line.find('#');
    if (marker == std::string_view::npos || !starts_with(line.substr(marker), "# ")) {
        return line;
    }
    const std::size_t last = line.substr(0, marker).find_last_not_of(" \t");
    const bool follows_number = last != std::string_view::npos && last + 1 < marker && is_digit(line[last]);
    return follows_number ? line.substr(0, last + 1) : line;
}

} // namespace jetsum
