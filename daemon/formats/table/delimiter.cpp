// Finds what separates a table's cells, from its first lines.
#include "daemon/common/text.hpp"
#include "daemon/formats/table/layout.hpp"

namespace jetsum {
namespace {

// In order of preference: the rarer a character is in text, the likelier it is to be the delimiter where it appears.
constexpr std::string_view candidates = "\t;|, ";

using FirstLines = std::vector<SampledRow>; // each line as one cell

// How many of a line's characters this delimiter turns into numbers. One that has a unit counts for little.
std::size_t numeric_length(std::string_view line, char delimiter) {
    const Cells cells = cells_of(line, delimiter);
    std::size_t length = 0;
    for (const std::string_view cell : cells.size() > 1 ? cells : Cells()) {
        const bool is_quantity = delimiter != runs_of_blanks && !unit_after(cell).empty();
        length += classify_cell(cell) == CellKind::number ? 2 * cell.size() : (is_quantity ? 1 : 0);
    }
    return length;
}

// The delimiter that yields the most numbers, or 0. Dates and names hold blanks too, so blanks win only if every
// word that holds the rival delimiter is a number, as "1,5" is.
char best_delimiter(std::string_view line) {
    const Cells words = cells_of(line, runs_of_blanks);
    char best = 0;
    std::size_t most = 0;
    const auto is_explained = [&](std::string_view word) {
        return (best != '\t' && word.find(best) == std::string_view::npos) || classify_cell(word) == CellKind::number ||
               !unit_after(word).empty();
    };
    for (const char delimiter : candidates) {
        const std::size_t length = numeric_length(line, delimiter);
        if (length > most && (delimiter != runs_of_blanks || std::all_of(words.begin(), words.end(), is_explained))) {
            best = delimiter;
            most = length;
        }
    }
    return best;
}

// Only the last of a run of comments is kept, since it may be a header.
FirstLines read_sample(const SourceFile &file, const TableOptions &options) {
    constexpr std::size_t longest_sampled_line = 4096;
    FirstLines sample;
    std::size_t bytes = 0;
    for (LineReader lines(file); sample.size() < sample_rows && bytes < sample_bytes && lines.advance();) {
        const std::string_view line = lines.line().substr(0, longest_sampled_line);
        const bool is_comment = options.comments != false && is_comment_line(line);
        if (lines.number() > options.skipped_lines && !unpadded(line).empty()) {
            if (is_comment && !sample.empty() && sample.back().is_comment) {
                sample.pop_back();
            }
            const std::string_view text = is_comment ? without_comment_marker(line) : without_trailing_comment(line);
            sample.emplace_back(lines.number(), text, no_delimiter, is_comment);
            bytes += is_comment ? 0 : line.size();
        }
    }
    sample.resize(sample.size() - (!sample.empty() && sample.back().is_comment ? 1 : 0));
    return sample;
}

// The delimiter that cuts a line of words into as many cells as the row under it and the last row, or 0.
char delimiter_shared_by(std::string_view header, std::string_view row, std::string_view last_row) {
    const SampledRow spaced(0, row, runs_of_blanks);
    const bool has_decimal_commas = spaced.width > 1 && spaced.count(CellKind::number) == spaced.width;
    for (const char delimiter : candidates) {
        const std::size_t width = cells_of(header, delimiter).size();
        if (numeric_length(row, delimiter) > 0 && !(delimiter == ',' && has_decimal_commas) &&
            cells_of(row, delimiter).size() == width && cells_of(last_row, delimiter).size() == width) {
            return delimiter;
        }
    }
    return 0;
}

// The delimiter that sets a wanted column's name apart in some line, or 0.
char delimiter_around_name(const FirstLines &sample, const std::string &key) {
    const auto is_wanted = [&](std::string_view cell) { return name_key(cell) == key; };
    char found = 0;
    for (const SampledRow &line : sample) {
        const bool has_name =
            (found == 0 || !starts_like_number(line.text)) && name_key(line.text).find(key) != std::string::npos;
        for (const char delimiter : std::string_view(has_name ? "\t;|,\n" : "")) {
            const Cells cells = cells_of(line.text, delimiter);
            found = std::any_of(cells.begin(), cells.end(), is_wanted) ? delimiter : found;
        }
    }
    return found;
}

bool has_open_bracket(std::string_view text) {
    const auto count = [&](char bracket) { return std::count(text.begin(), text.end(), bracket); };
    return count('(') + count('[') > count(')') + count(']');
}

// Is "1,5" or "1 234" one number or two? Two, unless the header says otherwise; and doubt is an error.
bool is_one_column(const SourceFile &file, const FirstLines &sample, const std::vector<const SampledRow *> &numbers,
                   const TableOptions &options) {
    const auto split_in = [](const SampledRow *line) {
        const std::string_view text = unpadded(line->text);
        return text.substr(text.front() == '"' ? text.size() : std::min(text.find_first_of(", "), text.size()));
    };
    const auto example =
        std::find_if(numbers.begin(), numbers.end(), [&](auto line) { return !split_in(line).empty(); });
    const char rival = example != numbers.end() ? split_in(*example).front() : '\0';
    const bool wants_several = std::any_of(options.columns.begin(), options.columns.end(),
                                           [](const ColumnChoice &column) { return column.index > 0; });
    if (rival == 0 || wants_several || (options.decimal_mark == ',' && rival == ',')) {
        return rival == 0 || !wants_several;
    }
    const SampledRow *above = numbers.front() == sample.data() ? nullptr : numbers.front() - 1;
    above -= above != nullptr && above->is_comment && above != sample.data() && is_single_name(above[-1].text) ? 1 : 0;
    const bool is_named = above != nullptr && is_single_name(above->text);
    const bool has_heading = above != nullptr && !above->is_comment && above->line + 1 == numbers.front()->line;
    const bool has_one_name = has_heading && is_named && rival == ',' && options.decimal_mark == 0;
    // Nobody writes two whole numbers as "1,05" or "-0,5".
    const auto is_odd = [&](const SampledRow *line) {
        const std::string_view rest = split_in(line);
        return rest.empty() || (rest.size() > 2 && rest[1] == '0' && is_digit(rest[2])) ||
               starts_with(unpadded(line->text), "-0,");
    };
    const bool has_names = above != nullptr && !is_named && cells_of(above->text, rival).size() > 1;
    if (!has_one_name && !has_names &&
        (has_heading || is_named || std::any_of(numbers.begin(), numbers.end(), is_odd))) {
        file.fail((*example)->line, quoted_cell(unpadded((*example)->text)) +
                                        " could be one number or several; set delimiter: " +
                                        (rival == ',' ? "comma" : "space") + " or delimiter: none");
    }
    if (has_one_name && has_open_bracket(above->text) && cells_of(above->text, ',').size() > 1) {
        file.warn(above->line, quoted_cell(above->text) + " was read as one name, over numbers with decimal commas, " +
                                   "but may be several; set delimiter: comma or delimiter: none");
    }
    return has_one_name;
}

// Titles come first, so the last line of words that has a row under it is the header to go by. Failing that, the rows
// vote, where a sentence with a number in it counts for little.
char guess_delimiter(const SourceFile &file, const FirstLines &sample, const TableOptions &options) {
    const bool has_name = !options.columns.empty() && !options.columns[0].index;
    const char named = has_name ? delimiter_around_name(sample, name_key(options.columns[0].name)) : '\0';
    const bool may_be_one_quantity = named == no_delimiter || (options.columns.empty() && options.drops_units());
    const std::string &last_row = sample.back().text;
    std::vector<const SampledRow *> numbers; // lines that could each be one number
    int lone_majority = 0;
    std::string_view words;
    char headed = 0;
    std::map<char, int> votes;
    char leader = last_row.c_str()[std::min(last_row.find_first_of("\t;|,"), last_row.size())];
    for (const SampledRow &line : sample) {
        const char best = line.is_comment ? '\0' : best_delimiter(line.text);
        if (!line.is_comment && line.numeric_width > 0 && line.text.find('\t') == std::string::npos) {
            numbers.push_back(&line);
            ++lone_majority;
        } else if (!line.is_comment && may_be_one_quantity && !unit_after(line.text).empty()) {
            ++lone_majority;
        } else if (best != 0 && (!numbers.empty() || !line.is_labels())) {
            --lone_majority;
        }
        if (best != 0) {
            headed = words.empty() ? headed : delimiter_shared_by(words, line.text, last_row);
            votes[best] += best == runs_of_blanks && line.is_labels() ? 1 : 16;
            leader = votes[best] >= votes[leader] ? best : leader;
        }
        words = line.is_comment ? words : (best != 0 ? std::string_view() : line.text);
    }
    // A line of settings above the table may hold the name too, so the rows must agree.
    if (named == no_delimiter ? lone_majority > 0 || !options.time_format.empty()
                              : named != 0 && last_row.find(named) != std::string::npos) {
        return named;
    }
    // "0,5 W" is two cells under "time,power".
    const bool may_be_alone = lone_majority > 0 && !(numbers.empty() && headed == ',');
    const bool is_alone = leader == 0 || (may_be_alone && is_one_column(file, sample, numbers, options));
    return is_alone ? no_delimiter : (headed != 0 ? headed : leader);
}

} // namespace

TableOptions with_delimiter(const SourceFile &file, TableOptions options) {
    const FirstLines sample = read_sample(file, options);
    // Excel's own way to name the delimiter.
    const std::string first = sample.empty() ? "" : sample[0].text.substr(starts_with(sample[0].text, "\"") ? 1 : 0);
    const bool is_declared = first.size() > 4 && first.size() < 7 && equal_ignoring_case(first.substr(0, 4), "sep=");
    options.skipped_lines = is_declared ? sample[0].line : options.skipped_lines;
    if (options.delimiter == 0) {
        options.delimiter =
            is_declared ? first[4] : (sample.empty() ? no_delimiter : guess_delimiter(file, sample, options));
    }
    return options;
}

} // namespace jetsum
