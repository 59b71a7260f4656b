// Finds the wanted columns, and how each is written.
#include "daemon/common/text.hpp"
#include "daemon/common/time_text.hpp"
#include "daemon/formats/table/layout.hpp"

#include <map>

namespace jetsum {
namespace {

using NameIndex = std::map<std::string, std::vector<std::size_t>>;

std::size_t find_column(const SourceFile &file, const TableLayout &layout, const NameIndex &index,
                        const ColumnChoice &choice) {
    const std::int64_t line = layout.header_line != 0 ? layout.header_line : layout.first_line;
    if (const auto alike = index.find(name_key(choice.name)); !choice.name.empty() && alike != index.end()) {
        std::vector<std::size_t> exact;
        std::copy_if(alike->second.begin(), alike->second.end(), std::back_inserter(exact),
                     [&](std::size_t column) { return layout.names[column] == choice.name; });
        const std::vector<std::size_t> &named = exact.empty() ? alike->second : exact;
        if (named.size() > 1) {
            file.fail(line, format("columns %zu and %zu are both named %s; choose one by its number", named[0],
                                   named[1], in_quotes(choice.name).c_str()));
        }
        return named.front();
    }
    // "% wet" may head the first column, and be taken for a comment.
    if (!choice.name.empty() && !layout.names.empty() &&
        name_key(without_comment_marker(choice.name)) == name_key(layout.names[0])) {
        return 0;
    }
    const auto width = static_cast<std::int64_t>(layout.width);
    if (!choice.index || *choice.index >= width || *choice.index < -width) {
        file.fail(line, "there is no column " +
                            (choice.name.empty() ? std::to_string(*choice.index) : in_quotes(choice.name)) + "; " +
                            layout.list_columns());
    }
    return static_cast<std::size_t>((*choice.index + width) % width);
}

// What the sample shows of one column.
struct Evidence {
    void add(std::string_view cell, CellKind kind, bool is_labelled) {
        const std::string_view found = kind == CellKind::figure ? unit_after(cell) : std::string_view();
        if (mark == 0 && cell.find_first_of(".,") != std::string_view::npos) {
            mark = proven_decimal_mark(unpadded(cell).substr(0, unpadded(cell).size() - found.size()));
        }
        const bool is_value = kind != CellKind::empty && kind != CellKind::missing && !is_labelled;
        first = first.empty() && is_value ? unpadded(cell) : first;
        if (is_value && kind != CellKind::word && std::any_of(cell.begin(), cell.end(), is_digit)) {
            unit = unit.value_or(found) == found ? found : "";
        }
    }

    char mark = 0;
    std::string_view first;
    std::optional<std::string_view> unit;
};

} // namespace

void choose_columns(const SourceFile &file, TableLayout &layout) {
    const TableOptions &options = layout.options;
    std::vector<Evidence> columns(layout.width, {options.decimal_mark, {}, {}});
    std::size_t margin = layout.width - 1; // columns with no name, and nothing in them
    for (const SampledRow &row : layout.sample) {
        const Cells cells = cells_of(row.text, options.delimiter);
        for (std::size_t column = 0; column < std::min(cells.size(), columns.size()); ++column) {
            columns[column].add(cells[column], row.kind(column), row.kind(layout.key_column) == CellKind::word);
        }
        margin = row.width() > 0 ? std::min(margin, row.margin()) : margin;
    }
    NameIndex index;
    for (std::size_t column = 0; column < layout.names.size(); ++column) {
        index[name_key(layout.names[column])].push_back(column);
        margin = layout.names[column].empty() ? margin : std::min(margin, column);
    }
    const auto has_mark = [&](char mark) {
        return std::any_of(columns.begin(), columns.end(), [&](const Evidence &column) { return column.mark == mark; });
    };
    // Semicolons are what spreadsheets use where the comma is the decimal mark.
    const char likely =
        has_mark(',') ? (has_mark('.') ? '\0' : ',') : (!has_mark('.') && options.delimiter == ';' ? ',' : '.');

    const bool takes_all = options.columns.empty();
    for (std::size_t place = 0; place < (takes_all ? layout.width - margin : options.columns.size()); ++place) {
        TableLayout::Column column = {
            takes_all ? margin + place : find_column(file, layout, index, options.columns[place]), {}};
        const Evidence &seen = columns[column.index];
        column.spans_two_cells = options.delimiter == runs_of_blanks && layout.names.empty() &&
                                 seen.first.find(':') == std::string_view::npos &&
                                 layout.model.kind(column.index) == CellKind::time &&
                                 layout.model.kind(column.index + 1) == CellKind::time;
        // Among several columns, a time_format is for those that it fits or that hold no numbers.
        ParsedNumber time;
        const bool is_time = options.time_format.empty()
                                 ? !takes_all && parse_time(seen.first, "", time)
                                 : layout.model.kind(column.index) != CellKind::number || options.columns.size() == 1 ||
                                       parse_time(seen.first, options.time_format, time);
        const bool has_unit = !takes_all || options.missing == TableOptions::refuse;
        column.notation = {seen.mark,
                           likely,
                           seen.mark != 0,
                           false,
                           is_time && (!seen.unit || seen.unit->empty() || options.columns.size() == 1),
                           options.time_format,
                           has_unit ? std::string(seen.unit.value_or("")) : ""};
        layout.chosen.push_back(std::move(column));
    }
}

bool TableLayout::holds_chosen_number(const Cells &cells, std::size_t from) const {
    return std::any_of(chosen.begin(), chosen.end(), [&](Column column) {
        ParsedNumber number;
        return column.index >= from && column.index < cells.size() &&
               column.notation.read(cells[column.index], number) != ColumnNotation::Outcome::not_a_number;
    });
}

std::string TableLayout::describe_column(std::size_t index) const {
    return "column " +
           (index < names.size() && !names[index].empty() ? in_quotes(names[index]) : std::to_string(index));
}

std::string TableLayout::list_columns() const {
    constexpr std::size_t most_listed = 40;
    std::string listed;
    for (std::size_t index = 0; index < std::min(names.size(), most_listed + 1); ++index) {
        listed += (index > 0 ? ", " : "") + (index < most_listed ? in_quotes(names[index]) : "...");
    }
    const std::string numbers = format("numbered from 0 to %zu", width - 1);
    return names.empty() ? "the file has no header, and its columns are " + numbers
                         : "the columns are " + listed + " (" + numbers + ")";
}

} // namespace jetsum
