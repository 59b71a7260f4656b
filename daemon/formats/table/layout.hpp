// Where a table's header and body are, which columns are wanted, and how their numbers are written.
//
// The body is the run of rows whose cells are of the same kinds. A line that holds a number in a chosen column is never
// left out, or taken in, on a guess without a warning or an error that names the key which settles it.
#pragma once

#include "daemon/formats/table/sample.hpp"

#include <set>

namespace jetsum {

struct TableLayout {
    struct Column {
        std::size_t index;
        ColumnNotation notation;
        bool spans_two_cells = false; // a date, a blank and a time
    };

    TableOptions options;             // with the delimiter
    std::vector<SampledRow> sample;   // the rows that are not comments, from the first of the body on
    SampledRow model;                 // a row of data, or empty if the sample has none
    std::size_t key_column = nowhere; // the first, if numbers or times fill it: a word there is then a label

    std::int64_t header_line = 0; // 0 if there is none
    std::int64_t first_line = 0;
    std::int64_t first_typical_line = 0;
    std::vector<std::string> names;
    std::set<std::string, std::less<>> preamble; // passed over where it comes again, as it does when logs are joined
    std::size_t width = 0;                       // a row's cells beyond this must be empty
    std::size_t least_width = 0;                 // a row may leave out columns of text at its end
    std::vector<Column> chosen;

    std::string describe_column(std::size_t index) const; // "column 'volts'", "column 2"
    std::string list_columns() const;
    bool holds_chosen_number(const Cells &cells, std::size_t from = 0) const;
};

TableLayout find_layout(const SourceFile &file, const TableOptions &options);

// Fills in `chosen`, once the rest is known.
void choose_columns(const SourceFile &file, TableLayout &layout);

} // namespace jetsum
