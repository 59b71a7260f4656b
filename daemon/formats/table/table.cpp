#include "daemon/common/text.hpp"
#include "daemon/formats/table/pass.hpp"

#include <limits>

namespace jetsum {
namespace {

class TableReader final : public ArrayReader {
public:
    TableReader(const SourceFile &file, const TableOptions &options, jetsum_dtype dtype)
        : file_(file), layout_(find_layout(file, options)),
          row_(layout_.chosen.size() * jetsum_dtype_size(dtype), '\0') {
        Shape shape = {survey_table(file, layout_, dtype), static_cast<std::int64_t>(layout_.chosen.size())};
        shape.resize(layout_.chosen.size() > 1 ? 2 : 1);
        describe(dtype, shape);
    }

    void read(std::int64_t first, std::size_t count, void *elements) override {
        if (first == 0) {
            pass_.emplace(file_, layout_, dtype(), layout_.first_line - 1);
            unread_ = {};
        }
        char *target = static_cast<char *>(elements);
        for (char *const end = target + count * jetsum_dtype_size(dtype()); target != end;) {
            const auto room = static_cast<std::size_t>(end - target);
            if (unread_.empty() && room >= row_.size()) {
                read_row(target);
                target += row_.size();
                continue;
            }
            if (unread_.empty()) { // a chunk ends inside this row
                read_row(row_.data());
                unread_ = row_;
            }
            const std::size_t copied = unread_.copy(target, room);
            unread_.remove_prefix(copied);
            target += copied;
        }
    }

private:
    void read_row(char *elements) {
        do {
            if (!pass_->rows.advance()) {
                file_.fail("the file changed while it was being read");
            }
        } while (!pass_->is_data() || !pass_->convert_row(elements));
    }

    const SourceFile &file_;
    TableLayout layout_;
    std::string row_;
    std::string_view unread_; // of row_
    std::optional<TablePass> pass_;
};

} // namespace

TablePass::TablePass(const SourceFile &file, const TableLayout &layout, jetsum_dtype dtype, std::int64_t skipped_lines)
    : rows(file, layout.options, skipped_lines), file_(file), layout_(layout), dtype_(dtype),
      element_size_(jetsum_dtype_size(dtype)), columns_(layout.chosen),
      preamble_has_figures_(std::any_of(layout.preamble.begin(), layout.preamble.end(), starts_like_number)) {
    for (TableLayout::Column &column : columns_) {
        column.notation.wants_integers = !is_float(dtype);
    }
}

bool TablePass::convert_row(char *elements) {
    const Cells &cells = rows.cells();
    const std::size_t whole_cells = cells.size() != layout_.width ? check_width(cells) : cells.size();
    for (TableLayout::Column &column : columns_) {
        std::string_view cell = column.index < whole_cells ? cells[column.index] : std::string_view();
        if (column.spans_two_cells && column.index + 1 < whole_cells) {
            const std::string_view time = cells[column.index + 1];
            cell = {cell.data(), static_cast<std::size_t>(time.data() - cell.data()) + time.size()};
        }
        ParsedNumber number;
        if (const auto outcome = column.notation.read(cell, number); outcome != ColumnNotation::Outcome::number) {
            allow_missing(column, cell, outcome);
            if (layout_.options.missing == TableOptions::skip_row) {
                return false;
            }
            number = {std::numeric_limits<double>::quiet_NaN()};
        }
        if (!store_number(number, dtype_, elements)) {
            file_.fail(rows.line(), describe(column, cell) + " does not fit in " + jetsum_dtype_name(dtype_));
        }
        elements += element_size_;
    }
    return true;
}

std::string TablePass::describe(const TableLayout::Column &column, std::string_view cell) const {
    return (unpadded(cell).empty() ? "the empty cell" : quoted_cell(cell)) + " in " +
           layout_.describe_column(column.index);
}

// Returns how many of the cells can be trusted.
std::size_t TablePass::check_width(const Cells &cells) {
    std::size_t width = cells.size();
    while (width > layout_.width && unpadded(cells[width - 1]).empty()) {
        --width;
    }
    if (width <= layout_.width && width >= layout_.least_width) {
        return width;
    }
    // Between blanks, there is no telling which cell a row lacks, unless the file ends in it or it is only a note.
    const bool is_cut = rows.lines().lacks_line_end();
    const bool is_note = cells.size() == 1 && classify_cell(cells.front()) != CellKind::number &&
                         cells.front().find_first_not_of("0123456789+-.eE") != std::string_view::npos;
    const bool may_be_short =
        width < layout_.width && (layout_.options.delimiter != runs_of_blanks || is_note || is_cut);
    if (!may_be_short || layout_.options.missing == TableOptions::refuse) {
        const bool has_spare_comma = width > layout_.width && layout_.options.delimiter == ',';
        file_.fail(
            rows.line(),
            quoted_cell(rows.text()) +
                format(" has %zu cell%s, but the %s has %zu", width, width == 1 ? "" : "s",
                       layout_.names.empty() ? "table" : "header", layout_.width) +
                (has_spare_comma ? "; a cell that holds a comma, as a decimal mark too, must be in quotes" : "") +
                (may_be_short ? "; set missing: nan or missing: skip to allow that" : ""));
    }
    if (is_cut && !layout_.options.most_rows && layout_.holds_chosen_number(cells, width - 1)) {
        file_.warn(rows.line(),
                   "the last row, " + quoted_cell(rows.text()) +
                       ", is cut short, so its last number counts as missing; set rows to keep it or leave it out");
        return width - 1;
    }
    return width;
}

// A number in the wrong notation is never taken for a missing one.
void TablePass::allow_missing(const TableLayout::Column &column, std::string_view cell,
                              ColumnNotation::Outcome outcome) {
    using Outcome = ColumnNotation::Outcome;
    const TableOptions &options = layout_.options;
    const ColumnNotation &notation = column.notation;
    const auto fail = [&](const std::string &cause) { file_.fail(rows.line(), describe(column, cell) + " " + cause); };
    if (outcome == Outcome::ambiguous) {
        fail("could have a decimal mark or a thousands mark; set decimal: point or decimal: comma");
    } else if (outcome == Outcome::other_mark) {
        fail(std::string("does not follow the column's notation, which has a decimal ") +
             (notation.mark == ',' ? "comma" : "point"));
    } else if (outcome == Outcome::other_unit) {
        fail("is not in " + quoted_cell(notation.unit) + ", as the cells above it are");
    } else if (outcome == Outcome::accountants_minus) {
        fail("may be a negative number; save it with its minus sign in front");
    }
    if (options.missing != TableOptions::refuse && (has_warned_ || std::none_of(cell.begin(), cell.end(), is_digit))) {
        return;
    }
    const CellKind kind = classify_cell(cell);
    const bool is_time =
        kind == CellKind::time || (notation.is_time && kind != CellKind::empty && kind != CellKind::missing);
    const bool is_one_of_all = options.columns.empty() && columns_.size() > 1 && kind != CellKind::empty;
    const std::string fault = !is_time || is_one_of_all ? "is not a number"
                              : options.time_format.empty()
                                  ? "is not a time that starts with its year, in a column chosen by column; set "
                                    "time_format, such as \"%d/%m/%Y %H:%M\""
                                  : "is not a time that fits time_format " + in_quotes(options.time_format);
    if (options.missing == TableOptions::refuse) {
        fail(fault + (is_one_of_all
                          ? "; choose with column, or set missing: nan or missing: skip; " + layout_.list_columns()
                          : (is_time ? "" : "; set missing: nan or missing: skip to allow that")));
    }
    // "12.75 V" and "V=4.7" hold a reading. An error code such as "E42", a note, and a column of text do not.
    const bool holds_reading = kind == CellKind::word
                                   ? proven_decimal_mark(cell.substr(cell.find_first_of("0123456789"))) != 0 || is_time
                                   : kind != CellKind::missing;
    const bool is_note = rows.cells().size() == 1 && layout_.width > 1 && unit_after(cell).empty() &&
                         cell.find(' ') != std::string_view::npos;
    if (holds_reading && !is_note && (!is_one_of_all || layout_.model.kind(column.index) == CellKind::number)) {
        has_warned_ = true;
        file_.warn(
            rows.line(),
            describe(column, cell) + " " + fault +
                "; it counts as missing, with any like it; mend the file, or set missing: error to stop at each");
    }
}

ReaderPointer open_table(const SourceFile &file, const TableOptions &options, jetsum_dtype dtype) {
    return std::make_unique<TableReader>(file, options, dtype);
}

} // namespace jetsum
