// The first trip through a table. It counts the rows, and looks at those that are not like the body's.
#include "daemon/common/text.hpp"
#include "daemon/formats/table/layout.hpp"

#include <deque>

namespace jetsum {
namespace {

using std::to_string;

constexpr const char *may_be_setting = "was read as data, but may be a setting";

class TableSurvey : private TablePass {
public:
    TableSurvey(const SourceFile &file, const TableLayout &layout, jetsum_dtype dtype)
        : TablePass(file, layout, dtype, std::max(layout.header_line, layout.options.skipped_lines)),
          options_(layout.options), row_(layout.chosen.size() * jetsum_dtype_size(dtype), '\0') {}

    void run() {
        const std::int64_t most_rows = options_.most_rows.value_or(INT64_MAX);
        const bool skips_rows = options_.missing == TableOptions::skip_row;
        for (; tally_.seen < most_rows && rows.advance(); previous_line_ = rows.line()) {
            if (rows.line() < layout_.first_line || !is_data()) {
                pass_over();
            } else if (starts_like_number(rows.text()) && odd_rows_.empty() && !second_header_ && !skips_rows &&
                       !rows.lines().lacks_line_end()) {
                tally_ = {tally_.seen + 1, tally_.kept + 1, rows.line(), 0};
            } else {
                count_row();
            }
        }
        leave_out_footer();
        if (options_.first_line == 0 && layout_.key_column == nowhere && warned_.count("header") == 0) {
            doubt_rows_above_names();
            doubt_unlike_rows_at_top();
        }
        if (tally_.kept == 0 && tally_.seen > 0) {
            const bool has_times = layout_.model.kind(layout_.chosen.front().index) == CellKind::time;
            file_.fail(
                "no row is left once those with missing values are skipped, so the array would be empty; " +
                (has_times ? "a time that does not start with its year needs time_format" : layout_.list_columns()));
        }
        file_.findings().skipped_rows_digest = tally_.skipped_digest;
        file_.findings().table = {options_.delimiter, layout_.header_line, layout_.first_line, tally_.last_line,
                                  tally_.kept,        left_out_,           layout_.names};
    }

private:
    struct RowCounts {
        std::int64_t seen = 0, kept = 0, last_line = 0;
        std::uint64_t skipped_digest = 0;
    };

    // A row that starts with a word or a gap, and how things stood before it.
    struct OddRow {
        std::int64_t line;
        std::string text;
        RowCounts before;
    };

    // Only the first line of each kind gets a warning, and only if it holds a number that the job asked for.
    void doubt(std::int64_t line, std::string_view text, const char *kind, const std::string &remedy) {
        if (warned_.count(kind) == 0 && layout_.holds_chosen_number(cells_of(text, options_.delimiter))) {
            warned_.insert(kind);
            file_.warn(line, quoted_cell(text) + " " + kind + "; set " + remedy);
        }
    }

    [[gnu::noinline]] void pass_over() {
        left_out_.add(rows.line(), rows.is_comment() ? "comment" : "heading");
        if (!rows.is_comment() && rows.line() < layout_.first_line && layout_.header_line > 0 &&
            options_.first_line == 0) {
            doubt(rows.line(), rows.text(), "was left out as a setting",
                  "first_line: " + to_string(layout_.first_line) + ", or " + to_string(rows.line()) + " to keep it");
        }
        // If rows start with numbers, a '#' before one is surely a comment, unless it is a spreadsheet's error code.
        const Cells cells = rows.is_comment() ? cells_of(rows.lines().line(), options_.delimiter) : Cells();
        if (!options_.comments && !cells.empty() && cells.size() >= layout_.least_width &&
            cells.size() <= layout_.width &&
            (layout_.model.width == 0 || layout_.model.kind(0) == CellKind::word || ends_with(cells[0], "##") ||
             ends_with(cells[0], "!"))) {
            doubt(rows.line(), rows.lines().line(), "was left out as a comment, with any like it, but may be data",
                  "comments: true or false");
        }
    }

    [[gnu::noinline]] void count_row() {
        constexpr std::size_t longest_footer = 16;
        const bool is_odd = !starts_like_number(rows.text()) && !options_.most_rows && note_if_odd();
        while (odd_rows_.size() > (is_odd ? longest_footer : 0)) {
            keep_odd_row();
        }
        ++tally_.seen;
        if (options_.missing == TableOptions::skip_row && !convert_row(row_.data())) {
            tally_.skipped_digest = (tally_.skipped_digest + static_cast<std::uint64_t>(rows.line())) * 0x100000001b3;
            left_out_.add(rows.line(), "missing value");
            return;
        }
        ++tally_.kept;
        tally_.last_line = rows.line();
        if (second_header_ && second_header_->line != rows.line()) {
            report_second_header(*std::exchange(second_header_, std::nullopt));
        }
        if (rows.lines().lacks_line_end() && !options_.most_rows && may_be_cut()) {
            doubt(rows.line(), rows.text(), "was read, but may be cut short, as the file ends in it",
                  "rows to keep it or leave it out");
        }
    }

    bool note_if_odd() {
        const Cells &cells = rows.cells();
        const std::string_view first = cells[cells[0].empty() ? std::min(layout_.model.margin, cells.size() - 1) : 0];
        if (starts_like_number(first) || rows.line() < layout_.model.line ||
            (layout_.key_column != nowhere && !first.empty() && classify_cell(first) != CellKind::word)) {
            return false;
        }
        odd_rows_.push_back({rows.line(), std::string(rows.text()), tally_});
        if (!second_header_ && std::none_of(cells.begin(), cells.end(), starts_like_number) &&
            is_second_header(cells)) {
            second_header_ = odd_rows_.back();
        }
        return true;
    }

    // A row of names that differ from the header's in the chosen columns. It must also share a name with the header,
    // follow a blank line, or fill a table of several columns of numbers.
    bool is_second_header(const Cells &cells) {
        std::set<std::string> words;
        for (const std::string_view cell : cells) {
            words.insert(classify_cell(cell) == CellKind::word ? name_key(cell) : "");
        }
        words.erase("");
        const auto is_same = [&](const TableLayout::Column &column) {
            const auto named =
                layout_.columns_by_key.find(column.index < cells.size() ? name_key(cells[column.index]) : "");
            return named != layout_.columns_by_key.end() && named->second == column.index;
        };
        const auto is_named = [&](const TableLayout::Column &column) {
            return column.index < cells.size() && !cells[column.index].empty();
        };
        const auto is_name = [&](const std::string &word) { return layout_.columns_by_key.count(word) > 0; };
        shares_a_name_ = std::any_of(words.begin(), words.end(), is_name);
        const bool is_set_apart = rows.line() > previous_line_ + 1 ||
                                  (words.size() >= layout_.width && layout_.model.count(CellKind::number) > 1);
        return words.size() >= std::min<std::size_t>(layout_.width, 2) && !layout_.holds_chosen_number(cells) &&
               !std::all_of(layout_.chosen.begin(), layout_.chosen.end(), is_same) &&
               (shares_a_name_ ||
                (is_set_apart && std::any_of(layout_.chosen.begin(), layout_.chosen.end(), is_named)));
    }

    void report_second_header(const OddRow &header) {
        const std::string cause =
            quoted_cell(header.text) +
            " looks like a second header, with other names; set rows: " + to_string(header.before.seen) +
            " for the table above it, or skip: " + to_string(header.line - 1) + " for the one below";
        if (shares_a_name_) {
            file_.fail(header.line, cause);
        } else if (warned_.insert("header").second) {
            file_.warn(header.line, cause);
        }
    }

    // Where rows start with names, "Rate,100" looks like one of them, and the header below it like a failed reading.
    void doubt_rows_above_names() {
        const std::vector<SampledRow> &sample = layout_.sample;
        const auto could_be_header = [&](const SampledRow &row) {
            return row.count(CellKind::word) >= std::max<std::size_t>(layout_.model.width, 2) && row.is_labels();
        };
        const auto names = std::find_if(sample.begin(), sample.end(), could_be_header);
        if (options_.header.has_value() || layout_.header_line > 0 || names == sample.end() ||
            names->line > tally_.last_line || names - sample.begin() >= sample.end() - names ||
            std::any_of(names + 1, sample.end(), could_be_header)) {
            return;
        }
        for (auto row = sample.begin(); row != names; ++row) {
            doubt(row->line, row->text, may_be_setting, "skip: " + to_string(names->line - 1) + ", or header: false");
        }
    }

    // Labelled rows at the top, where all the others start with a quantity such as "10 ms", or have more cells.
    void doubt_unlike_rows_at_top() {
        const std::vector<SampledRow> &sample = layout_.sample;
        const SampledRow &model = layout_.model;
        const bool starts_with_quantity =
            model.kind(0) == CellKind::figure && !unit_after(cells_of(model.text, options_.delimiter)[0]).empty();
        const auto is_unlike = [&](const SampledRow &row) {
            const bool is_short = layout_.header_line == 0 && row.kinds.size() < model.width;
            return row.kind(0) == CellKind::word && (starts_with_quantity || is_short);
        };
        const auto body = std::find_if_not(sample.begin(), sample.end(), is_unlike);
        if (body == sample.end() || body->line > tally_.last_line || std::any_of(body, sample.end(), is_unlike)) {
            return;
        }
        for (auto row = sample.begin(); row != body; ++row) {
            doubt(row->line, row->text, may_be_setting,
                  "first_line: " + to_string(body->line) + ", or " + to_string(row->line) + " to keep it");
        }
    }

    void keep_odd_row() {
        const OddRow &row = odd_rows_.front();
        if (layout_.key_column != nowhere && layout_.is_labelled({row.line, row.text, options_.delimiter})) {
            doubt(row.line, row.text,
                  "was read as data, with any like it, but has a label where other rows have a value",
                  "rows to how many to read");
        }
        odd_rows_.pop_front();
    }

    void leave_out_footer() {
        std::vector<SampledRow> last_rows;
        for (const OddRow &row : odd_rows_) {
            last_rows.emplace_back(row.line, row.text, options_.delimiter);
        }
        bool is_sure = false;
        for (std::size_t kept = std::min(find_footer(file_, layout_, last_rows, is_sure), last_rows.size()); kept > 0;
             --kept) {
            keep_odd_row();
        }
        for (const OddRow &row : odd_rows_) {
            doubt(row.line, row.text,
                  is_sure ? "was left out as a summary, with any rows below it"
                          : "was read as data, but may be a summary",
                  "rows: " + to_string(odd_rows_[0].before.seen) +
                      " to leave it out, or rows: " + to_string(tally_.seen) + " to keep it");
            if (is_sure) {
                left_out_.add(row.line, "summary");
            }
        }
        tally_ = is_sure ? odd_rows_[0].before : tally_;
    }

    // It ends in zero bytes, or has fewer cells or digits than each of many rows at the top.
    bool may_be_cut() {
        const auto extent = [](const Cells &cells) {
            return std::make_pair(cells.size(), cells.back().size() - (cells.back().find_last_of(".,") + 1));
        };
        const auto is_fuller = [&](const SampledRow &row) {
            return row.line == rows.line() || extent(cells_of(row.text, options_.delimiter)) > extent(rows.cells());
        };
        const bool is_less =
            layout_.sample.size() > 8 && std::all_of(layout_.sample.begin(), layout_.sample.end(), is_fuller);
        return (is_less || rows.text().back() == '\0') && rows.cells().size() >= layout_.least_width &&
               layout_.holds_chosen_number(rows.cells(), rows.cells().size() - 1);
    }

    const TableOptions &options_;
    std::string row_;
    RowCounts tally_;
    LeftOutRows left_out_;
    std::int64_t previous_line_ = 0;
    std::deque<OddRow> odd_rows_;         // since the last plain one
    std::optional<OddRow> second_header_; // until a row of data follows it
    bool shares_a_name_ = false;
    std::set<std::string_view> warned_;
};

} // namespace

void survey_table(const SourceFile &file, const TableLayout &layout, jetsum_dtype dtype) {
    TableSurvey(file, layout, dtype).run();
}

} // namespace jetsum
