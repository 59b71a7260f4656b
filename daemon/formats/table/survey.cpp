// The first trip through a table. It counts the rows, and looks at those that are not like the body's.
#include "daemon/common/text.hpp"
#include "daemon/formats/table/footer.hpp"
#include "daemon/formats/table/pass.hpp"

#include <deque>

namespace jetsum {
namespace {

class Survey : private TablePass {
public:
    Survey(const SourceFile &file, const TableLayout &layout, jetsum_dtype dtype)
        : TablePass(file, layout, dtype, std::max(layout.header_line, layout.options.skipped_lines)),
          options_(layout.options), row_(layout.chosen.size() * jetsum_dtype_size(dtype), '\0') {}

    std::int64_t run() {
        for (const std::int64_t most = options_.most_rows.value_or(INT64_MAX); tally_.seen < most && rows.advance();
             previous_line_ = rows.line()) {
            rows.line() < layout_.first_line || !is_data() ? pass_over() : count_row();
        }
        leave_out_footer();
        if (tally_.kept == 0 && tally_.seen > 0) {
            const bool has_times = layout_.model.kind(layout_.chosen.front().index) == CellKind::time;
            file_.fail("no row is left once those with missing values are skipped, so the array would be empty; " +
                       (has_times ? "times that do not start with their year need a time_format that fits them"
                                  : layout_.list_columns()));
        }
        file_.findings().skipped_rows_digest = tally_.skipped_digest;
        file_.findings().table = {options_.delimiter, layout_.header_line, layout_.first_line, tally_.last_line,
                                  tally_.kept,        left_out_count_,     left_out_};
        return tally_.kept;
    }

private:
    struct Tally {
        std::int64_t seen = 0;
        std::int64_t kept = 0;
        std::int64_t last_line = 0;
        std::uint64_t skipped_digest = 0;
    };

    // A row that does not start with a value, and how things stood before it.
    struct Labelled {
        std::int64_t line;
        std::string text;
        Tally before;
    };

    void leave_out(std::int64_t line, const char *reason) {
        if (left_out_count_++ < TableReport::most_listed) {
            left_out_.emplace_back(line, reason);
        }
    }

    // Only the first line of each kind gets a warning, and only if it holds a number that the job asked for.
    void doubt(std::int64_t line, std::string_view text, const char *kind, const std::string &remedy) {
        if (warned_.count(kind) == 0 && layout_.holds_chosen_number(cells_of(text, options_.delimiter))) {
            warned_.insert(kind);
            file_.warn(line, quoted_cell(text) + " " + kind + "; set " + remedy);
        }
    }

    void pass_over() {
        const bool is_above = rows.line() < layout_.first_line;
        leave_out(rows.line(), rows.is_comment() ? "comment" : (is_above ? "heading" : "heading again"));
        if (!rows.is_comment() && is_above && layout_.header_line > 0 && options_.first_line == 0) {
            doubt(rows.line(), rows.text(), "was left out as a setting",
                  "first_line: " + std::to_string(layout_.first_line) + " if the data start there, or " +
                      std::to_string(rows.line()) + " to keep it");
        }
        // Where rows start with values, one that starts with '#' was put aside on purpose, unless a spreadsheet wrote
        // it.
        const Cells cells =
            rows.is_comment() && !options_.comments ? cells_of(rows.lines().line(), options_.delimiter) : Cells();
        if (!cells.empty() && cells.size() >= layout_.least_width && cells.size() <= layout_.width &&
            (layout_.model.kinds.empty() || layout_.model.kind(0) == CellKind::word || ends_with(cells[0], "##") ||
             ends_with(cells[0], "!"))) {
            doubt(rows.line(), rows.lines().line(), "was left out as a comment, with any like it, but may be data",
                  "comments: true or false");
        }
    }

    void count_row() {
        constexpr std::size_t longest_footer = 16;
        const bool is_labelled = !starts_like_number(rows.text()) && !options_.most_rows && examine_row();
        while (labelled_.size() > (is_labelled ? longest_footer : 0)) {
            keep_labelled_row();
        }
        ++tally_.seen;
        if (options_.missing == TableOptions::skip_row && !convert_row(row_.data())) {
            tally_.skipped_digest = (tally_.skipped_digest + static_cast<std::uint64_t>(rows.line())) * 0x100000001b3;
            leave_out(rows.line(), "missing value");
            return;
        }
        ++tally_.kept;
        tally_.last_line = rows.line();
        if (heading_ && heading_->line != rows.line()) {
            report_second_header(*std::exchange(heading_, std::nullopt));
        }
        if (rows.lines().lacks_line_end() && !options_.most_rows) {
            check_last_row();
        }
    }

    // Returns whether the row starts with a word or a gap, as a footer's do.
    bool examine_row() {
        const Cells &cells = rows.cells();
        const std::string_view first = cells[std::min(layout_.model.margin(), cells.size() - 1)];
        const bool is_value = starts_like_number(first) || (layout_.key_column != nowhere && !first.empty() &&
                                                            classify_cell(first) != CellKind::word);
        if ((is_value && (layout_.model.margin() == 0 || cells[0].empty())) ||
            rows.line() < layout_.first_typical_line) {
            return false;
        }
        labelled_.push_back({rows.line(), std::string(rows.text()), tally_});
        if (!heading_ && std::none_of(cells.begin(), cells.end(), starts_like_number) && is_second_header(cells)) {
            heading_ = labelled_.back();
        }
        return true;
    }

    // Different words over the columns, which are not the header's own for those chosen.
    bool is_second_header(const Cells &cells) {
        std::set<std::string> words;
        for (const std::string_view cell : cells) {
            words.insert(classify_cell(cell) == CellKind::word ? name_key(cell) : "");
        }
        words.erase("");
        const auto is_same = [&](const TableLayout::Column &column) {
            return column.index < std::min(cells.size(), layout_.names.size()) &&
                   name_key(cells[column.index]) == name_key(layout_.names[column.index]);
        };
        if (words.size() < std::min<std::size_t>(layout_.width, 2) || layout_.holds_chosen_number(cells) ||
            std::all_of(layout_.chosen.begin(), layout_.chosen.end(), is_same)) {
            return false;
        }
        shares_a_name_ = std::any_of(layout_.names.begin(), layout_.names.end(),
                                     [&](const std::string &name) { return words.count(name_key(name)) > 0; });
        return shares_a_name_ || rows.line() > previous_line_ + 1 ||
               (layout_.key_column != nowhere && cells.size() == layout_.width && layout_.width > 1);
    }

    void report_second_header(const Labelled &header) {
        const std::string remedy = "; set rows: " + std::to_string(header.before.seen) +
                                   " for the table above it, or skip: " + std::to_string(header.line - 1) +
                                   " for the one below";
        if (shares_a_name_) {
            file_.fail(header.line, quoted_cell(header.text) + " is a second header, with other names" + remedy);
        }
        if (warned_.insert("header").second) {
            file_.warn(header.line, quoted_cell(header.text) +
                                        " may be a second header, but the rows below it were read too" + remedy);
        }
    }

    void keep_labelled_row() {
        const Labelled &row = labelled_.front();
        if (layout_.key_column != nowhere &&
            SampledRow(row.line, row.text, options_.delimiter).kind(layout_.key_column) == CellKind::word) {
            doubt(row.line, row.text,
                  "was read as data, with any like it, although it has a label where other rows have a value",
                  "rows to the number of rows to read");
        }
        labelled_.pop_front();
    }

    void leave_out_footer() {
        std::vector<SampledRow> candidates;
        for (const Labelled &row : labelled_) {
            candidates.emplace_back(row.line, row.text, options_.delimiter);
        }
        const Footer footer = candidates.empty() ? Footer() : find_footer(file_, layout_, candidates);
        for (std::size_t index = 0; index < candidates.size() && index < footer.first; ++index) {
            keep_labelled_row();
        }
        for (const Labelled &row : labelled_) {
            doubt(row.line, row.text,
                  footer.is_sure ? "was left out as a summary, with any rows below it"
                                 : "was read as data, but may be a summary",
                  "rows: " + std::to_string(labelled_.front().before.seen) +
                      " to leave it out, or rows: " + std::to_string(tally_.seen) + " to keep it");
            if (footer.is_sure) {
                leave_out(row.line, "summary");
            }
        }
        tally_ = footer.is_sure ? labelled_.front().before : tally_;
    }

    // With no line end after it, a row that has fewer cells or digits than all those at the top may have been cut.
    void check_last_row() {
        const Cells &cells = rows.cells();
        const auto digits = [](std::string_view cell) { return cell.size() - (cell.find_last_of(".,") + 1); };
        std::set<std::pair<std::size_t, std::size_t>> shapes;
        for (const SampledRow &row : layout_.sample) {
            const Cells other = cells_of(row.text, options_.delimiter);
            if (row.line < rows.line() && row.kind(cells.size() - 1) == CellKind::number) {
                shapes.emplace(other.size(), other.size() > cells.size() ? 0 : digits(other[cells.size() - 1]));
            }
        }
        const bool is_less = tally_.seen > 8 && shapes.size() == 1 &&
                             std::make_pair(cells.size(), digits(cells.back())) < *shapes.begin();
        if ((is_less || rows.text().back() == '\0') && cells.size() >= layout_.least_width &&
            layout_.holds_chosen_number(cells, cells.size() - 1)) {
            doubt(rows.line(), rows.text(), "was read, but the file ends in it, so it may be cut short",
                  "rows to keep it or leave it out");
        }
    }

    const TableOptions &options_;
    std::string row_;
    Tally tally_;
    std::int64_t previous_line_ = 0;
    std::deque<Labelled> labelled_;   // since the last plain row
    std::optional<Labelled> heading_; // until a row of data follows it
    bool shares_a_name_ = false;
    std::vector<std::pair<std::int64_t, const char *>> left_out_;
    std::size_t left_out_count_ = 0;
    std::set<std::string_view> warned_;
};

} // namespace

std::int64_t survey_table(const SourceFile &file, const TableLayout &layout, jetsum_dtype dtype) {
    return Survey(file, layout, dtype).run();
}

} // namespace jetsum
