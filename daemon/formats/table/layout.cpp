#include "daemon/formats/table/layout.hpp"

#include "daemon/common/text.hpp"

#include <cmath>
#include <map>

namespace jetsum {
namespace {

using Row = SampledRow;

class LayoutFinder : private TableLayout {
public:
    LayoutFinder(const SourceFile &file, TableOptions given) : file_(file) { options = std::move(given); }

    TableLayout find() {
        read_rows();
        const std::size_t first_named = find_named_row(rows_.size(), false);
        find_body(first_named == nowhere ? 0 : first_named + 1);
        if (options.header != false) {
            find_header(first_named);
        }
        find_first_row();
        measure_widths();
        choose_columns(file_, *this);
        if (header_ == nowhere && !options.header && options.first_line == 0 && has_numbers_for_names()) {
            file_.warn(first_line, quoted_cell(sample[0].text) +
                                       " was read as data, but may be a header; set header: true or false");
        }
        return std::move(*this);
    }

private:
    void read_rows() {
        std::size_t bytes = 0;
        RowReader reader(file_, options, options.skipped_lines);
        while (rows_.size() < sample_rows && (bytes < sample_bytes || rows_.size() < 4) && reader.advance()) {
            Row row(reader.line(), reader.text(), options.delimiter);
            row.is_comment = reader.is_comment();
            if (row.is_comment && rows_.size() > sample_rows / 2 && rows_.back().is_comment) {
                rows_.pop_back(); // so that no run of comments can fill the sample
            }
            bytes += row.is_comment ? 0 : row.text.size();
            rows_.push_back(std::move(row));
        }
        if (rows_.empty()) {
            file_.fail(options.skipped_lines > 0 ? "the file is empty after the skipped lines" : "the file is empty");
        }
    }

    template <typename Predicate>
    std::size_t find_row(std::size_t from, Predicate wanted) const {
        return static_cast<std::size_t>(
            std::find_if(rows_.begin() + static_cast<std::ptrdiff_t>(from), rows_.end(), wanted) - rows_.begin());
    }

    // Between blanks, "Time (s)" is one name, and so is "Supply volts" where wider gaps set the names apart.
    std::vector<std::string> names_in(const Row &row) const {
        const Cells cells = cells_of(row.text, options.delimiter);
        const bool may_join = options.delimiter == runs_of_blanks && cells.size() > model.width();
        const bool has_wide_gaps = trim(row.text).find("  ") != std::string_view::npos;
        std::vector<std::string> found;
        for (std::size_t index = 0; index < row.width(); ++index) {
            const std::string_view cell = cells[index];
            const bool is_close = index > 0 && cell.data() == cells[index - 1].data() + cells[index - 1].size() + 1;
            if (may_join && index > 0 && (cell.find_first_of("([") == 0 || (has_wide_gaps && is_close))) {
                found.back() += " " + repair_utf8(cell);
            } else {
                found.push_back(repair_utf8(unpadded(cell)));
            }
        }
        return found;
    }

    // The first or last row before `end` that holds the name of the first wanted column.
    std::size_t find_named_row(std::size_t end, bool last) const {
        if (options.header == false || options.columns.empty() || options.columns.front().name.empty()) {
            return nowhere;
        }
        const ColumnChoice &wanted = options.columns.front();
        const std::string keys[] = {name_key(wanted.name), name_key(without_comment_marker(wanted.name))};
        std::size_t found = nowhere;
        // A name that is a number could be any row's value.
        for (std::size_t index = 0; index < std::min(end, wanted.index ? 1 : end) && (last || found == nowhere);
             ++index) {
            const Row &row = rows_[index];
            const std::vector<std::string> cells =
                row.count(CellKind::word) + row.figures() > 0 ? names_in(row) : std::vector<std::string>();
            const auto is_wanted = [&](const std::string &name) { return name_key(name) == keys[0]; };
            if (std::any_of(cells.begin(), cells.end(), is_wanted) ||
                (!cells.empty() && name_key(cells[0]) == keys[1])) {
                found = index;
            }
        }
        return found;
    }

    // Whether the row has values wherever the model has. Times and units count only if there are no plain numbers.
    bool fills_model(const Row &row) const {
        const bool has_numbers = model.count(CellKind::number) > 0;
        for (std::size_t column = 0; column < model.kinds.size(); ++column) {
            const CellKind kind = model.kinds[column];
            const bool is_value =
                has_numbers ? kind == CellKind::number : kind == CellKind::figure || kind == CellKind::time;
            if (is_value && row.kind(column) != kind) {
                return false;
            }
        }
        return !row.is_comment;
    }

    bool is_labelled(const Row &row) const { return !row.is_comment && row.kind(key_column) == CellKind::word; }

    // Settings ("Rate,1000") hold numbers too, but fewer than the body's rows do, so its kind of row weighs the most.
    void find_body(std::size_t from) {
        from = find_row(from, [&](const Row &row) { return row.line >= options.first_line; });
        // LabVIEW leaves the body's first column empty, and its settings may fill all the others.
        const std::size_t indented =
            find_row(from, [](const Row &row) { return row.margin() > 0 && row.count(CellKind::number) > 0; });
        const auto is_flush = [](const Row &row) { return row.margin() == 0 && row.count(CellKind::number) > 0; };
        if (indented > from && indented < rows_.size() && rows_[indented - 1].is_labels() &&
            rows_[indented - 1].width() > 1 && find_row(from, is_flush) < indented &&
            find_row(indented, is_flush) == rows_.size()) {
            from = indented;
        }
        std::map<std::vector<CellKind>, double> weights;
        for (std::size_t index = from; index < rows_.size(); ++index) {
            const Row &row = rows_[index];
            const double values = static_cast<double>(row.count(CellKind::number)) + (row.figures() > 0 ? 0.3 : 0);
            weights[row.kinds] += row.is_comment ? 0 : values * values * values;
        }
        for (std::size_t index = from; index < rows_.size(); ++index) {
            if (!rows_[index].is_comment && weights[rows_[index].kinds] > weights[model.kinds]) {
                model = rows_[index];
            }
        }
        if (model.kinds.empty()) {
            return;
        }
        typical_ = find_row(from, [&](const Row &row) { return fills_model(row); });
        if (model.kind(model.margin()) == CellKind::number || model.kind(model.margin()) == CellKind::time) {
            find_key_column(from);
        }
    }

    // A column of names, only some of which are numbers, is no key.
    void find_key_column(std::size_t from) {
        key_column = model.margin();
        std::size_t plain = 0;
        std::size_t labelled = 0;
        std::size_t labelled_above = 0;
        std::size_t labelled_among = 0;
        for (std::size_t index = from; index < rows_.size(); ++index) {
            if (is_labelled(rows_[index])) {
                labelled += rows_[index].count(CellKind::number) > 0 ? 1 : 0;
            } else if (fills_model(rows_[index])) {
                (plain++ == 0 ? labelled_above : labelled_among) += std::exchange(labelled, 0);
            }
        }
        if (4 * labelled_among > plain || (plain == 1 && labelled_above > 1) || labelled_above > 4 * plain) {
            key_column = nowhere;
        }
        typical_ = find_row(from, [&](const Row &row) { return fills_model(row) && !is_labelled(row); });
    }

    bool has_text_for_a_value(const Row &row) const {
        const bool has_numbers = model.count(CellKind::number) > 0;
        for (std::size_t column = 0; column < model.kinds.size(); ++column) {
            const CellKind kind = model.kinds[column];
            if (row.kind(column) == CellKind::word &&
                (has_numbers ? kind == CellKind::number : kind != CellKind::word)) {
                return true;
            }
        }
        return is_labelled(row);
    }

    bool could_name_columns(const Row &row) const {
        const std::size_t count = names_in(row).size();
        if (options.delimiter == runs_of_blanks || (row.is_comment && model.width() > 1)) {
            return count == model.width();
        }
        return row.is_comment ? is_single_name(row.text)
                              : (count > 1 || model.width() <= 1) && has_text_for_a_value(row);
    }

    // pandas numbers its columns from 0, and leaves a gap over its index.
    bool is_numbered_header(const Row &row) const {
        const std::vector<std::string> cells = names_in(row);
        for (std::size_t column = 0; column < cells.size(); ++column) {
            if (cells[column] != (column == 0 ? "" : std::to_string(column - 1))) {
                return false;
            }
        }
        return cells.size() > 1;
    }

    // Of the labels just above the first row, the earliest that could name every column, else the latest.
    std::size_t guess_header() const {
        std::size_t header = nowhere;
        std::int64_t line_below = 0;
        for (std::size_t index = typical_; index-- > 0;) {
            const Row &row = rows_[index];
            if (row.is_comment || (header == nowhere && !(row.is_labels() && could_name_columns(row)))) {
                continue;
            }
            if (header != nowhere && (row.line + 1 != line_below || !row.is_labels())) {
                break;
            }
            const std::size_t count = names_in(row).size();
            const bool is_complete = model.width() == 1
                                         ? is_single_name(row.text.substr(0, row.text.find(options.delimiter)))
                                         : count == model.width() && row.count(CellKind::word) >= count;
            header = header == nowhere || is_complete ? index : header;
            line_below = row.line;
        }
        for (std::size_t index = typical_; header == nowhere && index-- > 0;) {
            const Row &row = rows_[index];
            header = (row.is_comment ? row.is_labels() && could_name_columns(row) : is_numbered_header(row)) ? index
                                                                                                             : header;
        }
        return header;
    }

    void find_header(std::size_t first_named) {
        if (typical_ == nowhere) {
            const std::size_t first = find_row(0, [](const Row &row) { return !row.is_comment; });
            header_ = first_named == nowhere && first < rows_.size() && rows_[first].is_labels() ? first : first_named;
            return;
        }
        header_ = find_named_row(typical_, true);
        if (header_ == nowhere || (rows_[header_].is_comment && !could_name_columns(rows_[header_]))) {
            header_ = guess_header();
            // "about 1.5", heading a single column
            if (const Row &row = rows_[std::min(header_, typical_)];
                header_ != nowhere && !options.header && !row.is_comment && model.width() == 1 &&
                proven_decimal_mark(row.text.substr(row.text.rfind(' ') + 1)) != 0) {
                fail_on_doubtful(row);
            }
        }
        if (header_ == nowhere && options.header == true) {
            header_ = std::min(typical_, find_row(0, [&](const Row &row) { return !is_title(row); }));
        }
    }

    [[noreturn]] void fail_on_doubtful(const Row &row) const {
        file_.fail(row.line, quoted_cell(row.text) + " mixes words and numbers, so it could be a header, a note or " +
                                 "data; set header: true or false, or leave it out with skip");
    }

    bool is_title(const Row &row) const {
        const bool is_sentence = options.delimiter == runs_of_blanks && row.kind(0) == CellKind::word &&
                                 (row.is_labels() || (model.kind(0) != CellKind::word && row.width() != model.width()));
        const bool is_fused =
            row.kind(0) == CellKind::figure && row.text.find_first_not_of("0123456789+-.eE ") == std::string::npos;
        const bool is_lone_text = row.width() == 1 && model.width() > 1 && row.kind(0) != CellKind::number &&
                                  !is_fused && (row.kind(0) != model.kind(0) || row.kinds.size() == 1);
        return row.is_comment || (is_sentence && options.header != false) || is_lone_text;
    }

    // Units or settings under the header. A word over one column of numbers could as well be a failed reading.
    bool is_subheading(const Row &row) const {
        if (row.count(CellKind::number) > 0 || model.kinds.empty()) {
            return is_labelled(row);
        }
        const Cells cells = cells_of(row.text, options.delimiter);
        for (std::size_t column = 0; column < cells.size(); ++column) {
            if (model.kind(column) == CellKind::number && is_unit(cells[column])) {
                return true;
            }
        }
        const bool has_several =
            model.count(CellKind::number) > 1 || (is_labelled(row) && model.width() > 1 && row.width() > 1);
        return has_several && row.is_labels() && row.count(CellKind::missing) == 0;
    }

    void find_first_row() {
        for (std::size_t index = 0; header_ != nowhere && index < header_; ++index) {
            const Row &row = rows_[index];
            const bool starts_with_value = row.kind(0) == CellKind::number || row.kind(0) == CellKind::missing;
            if (!row.is_comment && starts_with_value && row.kinds.size() == rows_[header_].kinds.size()) {
                file_.fail(row.line, "this looks like data, but the header is below it, on line " +
                                         std::to_string(rows_[header_].line) +
                                         "; set skip to the number of lines above the header");
            }
        }
        const std::size_t first = find_row(header_ == nowhere ? 0 : header_ + 1, [&](const Row &row) {
            const bool is_preamble = header_ == nowhere ? is_title(row) : row.is_comment || is_subheading(row);
            const bool is_above_typical = typical_ == nowhere || row.line < rows_[typical_].line;
            return options.first_line > 0 ? row.line >= options.first_line : !(is_preamble && is_above_typical);
        });
        if (header_ == nowhere && !options.header && options.first_line == 0 &&
            first < std::min(typical_, rows_.size()) && has_text_for_a_value(rows_[first])) {
            fail_on_doubtful(rows_[first]);
        }
        header_line = header_ != nowhere ? rows_[header_].line : 0;
        first_line = first < rows_.size()
                         ? rows_[first].line
                         : rows_.back().line + 1 + std::count(rows_.back().text.begin(), rows_.back().text.end(), '\n');
        first_line = std::max(first_line, options.first_line);
        first_typical_line = typical_ != nowhere ? rows_[typical_].line : first_line;
        for (std::size_t index = 0; index < rows_.size(); ++index) {
            const Row &row = rows_[index];
            if (index >= first && !row.is_comment) {
                sample.push_back(row);
            } else if (index < first && row.count(CellKind::word) > 0 &&
                       (index == header_ || (row.width() > 1 && row.is_labels()) || is_labelled(row))) {
                preamble.emplace(unpadded(row.text));
            }
        }
    }

    // Years, wavelengths or channels: rising whole numbers, each nothing like those below it.
    bool has_numbers_for_names() const {
        std::vector<Cells> cells;
        for (std::size_t index = 0; index < std::min<std::size_t>(sample.size(), 20); ++index) {
            cells.push_back(cells_of(sample[index].text, options.delimiter));
        }
        std::vector<double> labels;
        for (std::size_t column = 0; cells.size() > 2 && column < cells[0].size(); ++column) {
            ParsedNumber name;
            const auto is_unlike = [&](const Cells &row) {
                ParsedNumber value;
                const bool is_read =
                    column < row.size() && (parse_number(row[column], value) || parse_number(row[column], value, ','));
                return !is_read || (name.value < 100 ? !value.is_whole
                                                     : value.value < name.value / 2 || value.value > name.value * 2);
            };
            if (sample[0].kind(column) == CellKind::number) {
                const bool is_name =
                    parse_number(cells[0][column], name, 0) && std::all_of(cells.begin() + 1, cells.end(), is_unlike);
                labels.push_back(is_name ? name.value : NAN);
            }
        }
        const auto is_out_of_order = [](double left, double right) { return !(left < right); };
        return labels.size() == 1
                   ? labels[0] > 1800 && labels[0] < 2200 && cells[0].size() > 1
                   : !labels.empty() &&
                         std::adjacent_find(labels.begin(), labels.end(), is_out_of_order) == labels.end() &&
                         (labels[0] >= 100 ||
                          (labels.size() > 2 && labels.back() <= static_cast<double>(labels.size())));
    }

    void measure_widths() {
        least_width = model.numeric_width();
        names = header_ != nowhere ? names_in(rows_[header_]) : names;
        width = std::max<std::size_t>(names.size(), 1);
        if (header_ != nowhere && options.delimiter == runs_of_blanks) {
            least_width =
                std::max(least_width, std::min(names.size(), model.width())); // a short row could lack any cell
            return;
        }
        // Delimiters at the header's end may stand over columns that have no name.
        const std::size_t most = header_ != nowhere ? rows_[header_].kinds.size() : model.kinds.size();
        for (const Row &row : sample) {
            width = row.width() <= most || most == 0 ? std::max(width, row.width()) : width;
        }
    }

    const SourceFile &file_;
    std::vector<Row> rows_;
    std::size_t typical_ = nowhere; // the first row that is surely data
    std::size_t header_ = nowhere;
};

} // namespace

TableLayout find_layout(const SourceFile &file, const TableOptions &options) {
    return LayoutFinder(file, with_delimiter(file, options)).find();
}

} // namespace jetsum
