// Finds what separates a table's cells, from its first lines.
#include "daemon/common/text.hpp"
#include "daemon/formats/table/sample.hpp"

#include <map>

namespace jetsum {
namespace {

// In order of preference: the rarer a character is in text, the likelier it is to be the delimiter where it appears.
constexpr std::string_view candidates = "\t;|, ";
constexpr std::string_view hard_candidates = candidates.substr(0, 4);

struct SampleLine {
    std::int64_t number;
    std::string text;
    bool is_comment;
    char best_delimiter; // 0 if none finds a number in it
};

using Sample = std::vector<SampleLine>;

bool is_number(std::string_view cell) {
    return classify_cell(cell) == CellKind::number;
}

// How many of a line's characters this delimiter turns into numbers. One that has a unit counts for little.
std::size_t numeric_length(std::string_view line, char delimiter) {
    const Cells cells = cells_of(line, delimiter);
    std::size_t length = 0;
    for (std::size_t index = 0; index < cells.size() && cells.size() > 1; ++index) {
        const bool is_quantity = delimiter != runs_of_blanks && !unit_after(cells[index]).empty();
        length += is_number(cells[index]) ? 2 * cells[index].size() : (is_quantity ? 1 : 0);
    }
    return length;
}

char best_delimiter(std::string_view line) {
    char best = 0;
    std::size_t most = 0;
    // Dates and names hold blanks too, so blanks win over a rival only if they leave nothing of it unexplained.
    const auto is_explained = [&](std::string_view cell) {
        return best == 0 || (best != '\t' && cell.find(best) == std::string_view::npos) || is_number(cell);
    };
    for (const char delimiter : candidates) {
        const std::size_t length = numeric_length(line, delimiter);
        const Cells words = delimiter == runs_of_blanks ? cells_of(line, delimiter) : Cells();
        if (length > most && std::all_of(words.begin(), words.end(), is_explained)) {
            best = delimiter;
            most = length;
        }
    }
    return best;
}

// Only the last of a run of comments is kept, since it may be a header.
Sample read_sample(const SourceFile &file, const TableOptions &options) {
    constexpr std::size_t longest_sampled_line = 4096;
    Sample sample;
    std::size_t bytes = 0;
    for (LineReader lines(file); sample.size() < sample_rows && bytes < sample_bytes && lines.advance();) {
        const std::string_view line = lines.line().substr(0, longest_sampled_line);
        if (lines.number() <= options.skipped_lines || unpadded(line).empty()) {
            continue;
        }
        const bool is_comment = options.comments != false && is_comment_line(line);
        if (is_comment && !sample.empty() && sample.back().is_comment) {
            sample.pop_back();
        }
        const std::string_view text = is_comment ? without_comment_marker(line) : without_trailing_comment(line);
        sample.push_back({lines.number(), std::string(text), is_comment, is_comment ? '\0' : best_delimiter(text)});
        bytes += is_comment ? 0 : text.size();
    }
    if (!sample.empty() && sample.back().is_comment) {
        sample.pop_back();
    }
    return sample;
}

// The delimiter that cuts a line of words into as many cells as the row under it and the last row, or 0.
char delimiter_shared_by(std::string_view header, std::string_view row, std::string_view last_row) {
    const Cells words = cells_of(row, runs_of_blanks);
    const bool is_spaced_numbers = words.size() > 1 && std::all_of(words.begin(), words.end(), is_number);
    for (const char delimiter : candidates) {
        const std::size_t width = cells_of(header, delimiter).size();
        if (numeric_length(row, delimiter) > 0 && !(delimiter == ',' && is_spaced_numbers) &&
            cells_of(row, delimiter).size() == width && cells_of(last_row, delimiter).size() == width) {
            return delimiter;
        }
    }
    return 0;
}

// Titles come first, so the last line of words that has a row under it is the one to go by. Failing that, the rows
// vote. A sentence with a number in it is more often a title than a row, so it counts for little.
char delimiter_of_rows(const Sample &sample) {
    const SampleLine *header = nullptr;
    char headed = 0;
    std::map<char, int> votes;
    char leader = 0;
    for (const SampleLine &line : sample) {
        const char choice = line.best_delimiter;
        if (choice != 0) {
            headed = header != nullptr ? delimiter_shared_by(header->text, line.text, sample.back().text) : headed;
            votes[choice] += choice == runs_of_blanks && classify_cell(line.text) == CellKind::word ? 1 : 16;
            leader = votes[choice] >= votes[leader] ? choice : leader;
        }
        header = line.is_comment ? header : (choice != 0 ? nullptr : &line);
    }
    return headed != 0 ? headed : leader;
}

// The delimiter that sets a wanted column's name apart in some line, or 0.
char delimiter_around_name(const Sample &sample, const TableOptions &options) {
    const std::string key =
        options.columns.empty() || options.columns[0].index ? "" : name_key(options.columns[0].name);
    const auto is_wanted = [&](std::string_view cell) { return name_key(cell) == key; };
    char found = 0;
    for (const SampleLine &line : sample) {
        if (key.empty() || name_key(line.text).find(key) == std::string::npos) {
            continue;
        }
        found = is_wanted(line.text) ? no_delimiter : found;
        for (const char delimiter : hard_candidates) {
            const Cells cells = cells_of(line.text, delimiter);
            found = cells.size() > 1 && std::any_of(cells.begin(), cells.end(), is_wanted) ? delimiter : found;
        }
    }
    return found;
}

// The lines that could each be one number, and what they show.
struct LoneNumbers {
    void add(const SampleLine &line, bool takes_units) {
        const std::string_view text = unpadded(line.text);
        const std::string_view cell = cells_of(text, no_delimiter).front();
        if (takes_units && !unit_after(cell).empty() && cell.find_first_of("\t;|") == std::string_view::npos) {
            ++count;
        } else if (line.text.find('\t') != std::string::npos || !is_number(cell)) {
            const bool could_be_a_row = first != nullptr || classify_cell(text) != CellKind::word;
            others += could_be_a_row && line.best_delimiter != 0 ? 1 : 0;
        } else {
            first = first != nullptr ? first : &line;
            ++count;
            const std::size_t split =
                text.front() == '"' ? text.size() : std::min(text.find_first_of(", "), text.size());
            splittable += split < text.size() ? 1 : 0;
            example = example != nullptr || split == text.size() ? example : &line;
            padded = padded || (split + 2 < text.size() && text[split + 1] == '0' && is_digit(text[split + 2])) ||
                     starts_with(text, "-0,");
        }
    }

    int count = 0;
    int others = 0;
    int splittable = 0;  // as "1,5" and "1 234" are
    bool padded = false; // nobody writes two whole numbers as "1,05" or "-0,5"
    const SampleLine *first = nullptr;
    const SampleLine *example = nullptr;
};

// Is "1,5" one number or two? Two, unless the header says otherwise; and doubt is an error.
bool is_one_column(const SourceFile &file, const Sample &sample, const LoneNumbers &lone, const TableOptions &options) {
    if (lone.splittable == 0) {
        return true;
    }
    const std::string_view example = unpadded(lone.example->text);
    const char rival = example[example.find_first_of(", ")];
    const auto is_later_column = [](const ColumnChoice &column) { return column.index > 0; };
    const bool wants_several = std::any_of(options.columns.begin(), options.columns.end(), is_later_column);
    if (wants_several || (options.decimal_mark == ',' && rival == ',')) {
        return !wants_several;
    }
    const SampleLine *above = lone.first == sample.data() ? nullptr : lone.first - 1;
    if (above != nullptr && above->is_comment && above != sample.data() && is_single_name(above[-1].text)) {
        --above;
    }
    const bool is_named = above != nullptr && is_single_name(above->text);
    if (above != nullptr && !is_named && cells_of(above->text, rival).size() > 1) {
        return false;
    }
    const bool has_heading = above != nullptr && !above->is_comment && above->number + 1 == lone.first->number;
    if (has_heading && is_named && rival == ',' && options.decimal_mark == 0) {
        return true;
    }
    if (has_heading || is_named || lone.padded || lone.splittable < lone.count) {
        file.fail(lone.example->number, in_quotes(example) + " could be one number or several; set delimiter: " +
                                            (rival == ',' ? "comma" : "space") + " or delimiter: none");
    }
    return false;
}

char guess_delimiter(const SourceFile &file, const Sample &sample, const TableOptions &options) {
    const char named = delimiter_around_name(sample, options);
    LoneNumbers lone;
    for (const SampleLine &line : sample) {
        if (!line.is_comment) {
            lone.add(line, named == no_delimiter || options.columns.empty());
        }
    }
    // A line of settings above the table may hold the name too, so the rows must agree.
    const std::string &last_line = sample.back().text;
    const bool mostly_lone = lone.count > lone.others;
    if (named == no_delimiter ? mostly_lone || !options.time_format.empty()
                              : named != 0 && last_line.find(named) != std::string::npos) {
        return named;
    }
    if (mostly_lone && is_one_column(file, sample, lone, options)) {
        return no_delimiter;
    }
    const std::size_t present = last_line.find_first_of(hard_candidates);
    const char found = delimiter_of_rows(sample);
    return found != 0 ? found : (present != std::string::npos ? last_line[present] : no_delimiter);
}

} // namespace

TableOptions with_delimiter(const SourceFile &file, TableOptions options) {
    const Sample sample = read_sample(file, options);
    // Excel's own way to name the delimiter.
    const std::string first = sample.empty() ? "" : sample[0].text.substr(starts_with(sample[0].text, "\"") ? 1 : 0);
    if (first.size() > 4 && first.size() < 7 && equal_ignoring_case(first.substr(0, 4), "sep=")) {
        options.skipped_lines = sample.front().number;
        options.delimiter = options.delimiter != 0 ? options.delimiter : first[4];
    }
    if (options.delimiter == 0) {
        options.delimiter = sample.empty() ? no_delimiter : guess_delimiter(file, sample, options);
    }
    return options;
}

} // namespace jetsum
