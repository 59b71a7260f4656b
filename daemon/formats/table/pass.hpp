// One trip through a table's rows.
#pragma once

#include "daemon/formats/table/layout.hpp"

namespace jetsum {

class TablePass {
public:
    TablePass(const SourceFile &file, const TableLayout &layout, jetsum_dtype dtype, std::int64_t skipped_lines);

    // Whether the current row is neither a comment nor the preamble again.
    bool is_data() const {
        const std::string_view text = rows.text();
        return !rows.is_comment() &&
               ((starts_like_number(text) && !preamble_has_figures_) || layout_.preamble.count(unpadded(text)) == 0);
    }

    // Returns false for a row that is to be skipped.
    bool convert_row(char *elements);

    RowReader rows;

protected:
    const SourceFile &file_;
    const TableLayout &layout_;

private:
    std::size_t check_width(const Cells &cells);
    void allow_missing(const TableLayout::Column &column, std::string_view cell, ColumnNotation::Outcome outcome);
    std::string describe(const TableLayout::Column &column, std::string_view cell) const;

    jetsum_dtype dtype_;
    std::size_t element_size_;
    std::vector<TableLayout::Column> columns_;
    bool preamble_has_figures_;
    bool has_warned_ = false;
};

// Finds where the body ends, warns of what is doubtful, and leaves a report in the file's findings. Returns the number
// of rows that the array has.
std::int64_t survey_table(const SourceFile &file, const TableLayout &layout, jetsum_dtype dtype);

} // namespace jetsum
