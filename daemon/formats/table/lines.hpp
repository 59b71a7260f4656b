// A text file's lines, whatever its encoding and line ends, and a line's cells.
#pragma once

#include "daemon/formats/encoding.hpp"
#include "daemon/formats/table/cells.hpp"
#include "daemon/formats/table/table.hpp"

namespace jetsum {

using Cells = std::vector<std::string_view>;

// Without their padding and outer quotes.
Cells cells_of(std::string_view line, char delimiter);

bool is_comment_line(std::string_view line);

// A comment line without its marker, or another line without the comment at its end.
std::string_view without_comment_marker(std::string_view line);
std::string_view without_trailing_comment(std::string_view line);

class LineReader {
public:
    explicit LineReader(const SourceFile &file);

    // Both return false at the end of the file. extend() adds the next line to the current one.
    bool advance() {
        start_ = next_;
        number_ = lines_read_ + 1;
        return extend();
    }
    bool extend();

    std::string_view line() const { return {text_.data() + start_, end_ - start_}; }
    bool is_plain() const { return is_plain_; }     // no quote or '#' is anywhere near it
    std::int64_t number() const { return number_; } // from 1
    bool lacks_line_end() const { return end_ == text_.size(); }

private:
    bool read_block();
    std::size_t read_to_line_end();

    const SourceFile &file_;
    TextDecoder decoder_;
    std::uint64_t offset_;
    std::string block_;
    std::string text_; // its lines end in a line feed, with or without a return
    bool is_plain_ = false;
    std::size_t start_ = 0;
    std::size_t end_ = 0;
    std::size_t next_ = 0;
    std::int64_t number_ = 0;
    std::int64_t lines_read_ = 0;
};

// The rows of a table: lines that are not blank, joined where a quoted cell holds a line break.
class RowReader {
public:
    RowReader(const SourceFile &file, const TableOptions &options, std::int64_t skipped_lines);

    bool advance();

    std::string_view text() const { return text_; } // without a comment's marker
    const LineReader &lines() const { return lines_; }
    std::int64_t line() const { return lines_.number(); }
    bool is_comment() const { return is_comment_; }

    // Split on first use, so that counting rows is quick.
    const Cells &cells() { return std::exchange(is_split_, true) ? cells_ : split(); }

private:
    bool examine_line(); // false for a blank one
    void read_quoted_row();
    const Cells &split();

    const SourceFile &file_;
    LineReader lines_;
    char delimiter_;
    bool has_comments_;
    std::string_view text_;
    bool is_comment_ = false;
    bool is_split_ = false;
    Cells cells_;
};

// The steps that every line takes are here, to be inlined.

inline bool LineReader::extend() {
    std::size_t found = std::string_view(text_).find('\n', next_);
    if (found == std::string_view::npos) {
        found = read_to_line_end();
    }
    if (next_ == text_.size()) {
        return false;
    }
    end_ = found > next_ && text_[found - 1] == '\r' ? found - 1 : found;
    next_ = std::min(found + 1, text_.size());
    ++lines_read_;
    return true;
}

inline bool RowReader::advance() {
    while (lines_.advance()) {
        text_ = lines_.line();
        is_split_ = false;
        is_comment_ = false;
        if ((lines_.is_plain() && starts_like_number(text_)) || examine_line()) {
            return true;
        }
    }
    return false;
}

} // namespace jetsum
