#include "daemon/formats/table/footer.hpp"

#include "daemon/common/text.hpp"

#include <cmath>

namespace jetsum {
namespace {

struct Statistics {
    enum Match { none, other, sum_or_mean };

    void add(double value) {
        const double shift = value - mean;
        sum += value;
        mean += shift / ++count;
        squares += shift * (value - mean);
        low = std::min(low, value);
        high = std::max(high, value);
    }

    // To the digits that the cell shows, if they are enough to rule out chance.
    Match match(double value, std::string_view cell) const {
        const std::size_t decimals = cell.size() - 1 - std::min(cell.find_last_of(".,"), cell.size() - 1);
        const double rounding = std::min(std::pow(0.1, decimals) / 2, 1e-3 * (high - low));
        const auto is = [&](double statistic) { return low < high && std::fabs(value - statistic) <= rounding; };
        const bool is_other =
            is(low) || is(high) || is(count) || is(std::sqrt(squares / count)) || is(std::sqrt(squares / (count - 1)));
        return is(sum) || is(mean) ? sum_or_mean : (is_other ? other : none);
    }

    double count = 0, sum = 0, mean = 0, squares = 0, low = HUGE_VAL, high = -HUGE_VAL;
};

// Only a word can tell "Total,3" from "east,3" under "north,1" and "south,2".
bool says_total(std::string_view label) {
    const std::string key = name_key(label.substr(0, label.find(':')));
    return is_among(key.substr(starts_with(key, "grand ") ? 6 : 0), " total totals subtotal sum mean average avg ");
}

} // namespace

Footer find_footer(const SourceFile &file, const TableLayout &layout, const std::vector<SampledRow> &candidates) {
    std::size_t column = 0; // the last that has a number in them
    std::vector<Cells> cells;
    for (const SampledRow &row : candidates) {
        cells.push_back(cells_of(row.text, layout.options.delimiter));
        column = std::max(column, row.numeric_width());
    }
    const auto label = [&](std::size_t index) { return cells[index][candidates[index].margin()]; };
    const std::size_t last = candidates.size() - 1;
    if (column-- == 0 || (last > 0 && label(last) == label(last - 1) && !says_total(label(last)))) {
        return {};
    }
    ColumnNotation notation;
    ParsedNumber number;
    const auto read = [&](const Cells &row) {
        return column < row.size() && notation.read(row[column], number) == ColumnNotation::Outcome::number &&
               std::isfinite(number.value);
    };
    Statistics above;
    RowReader rows(file, layout.options, layout.first_line - 1);
    Footer named;
    for (std::size_t first = 0; first <= last && rows.advance();) {
        if (rows.line() == candidates[first].line) {
            bool all_match = true;
            bool has_sum = false;
            bool has_word = false;
            for (std::size_t index = first; index <= last; ++index) {
                const auto match =
                    read(cells[index]) ? above.match(number.value, cells[index][column]) : Statistics::other;
                const bool is_out_of_kind = candidates[index].kind(layout.key_column) == CellKind::word &&
                                            candidates[index].kind(column) == CellKind::number;
                all_match = all_match && match != Statistics::none;
                has_sum = has_sum || match == Statistics::sum_or_mean;
                has_word = has_word || says_total(label(index));
                if (index == first && is_out_of_kind && match != Statistics::none) {
                    return {first, true};
                }
            }
            if (all_match && above.count > 0 && (has_word || (has_sum && above.count > 2))) {
                return {first, has_word};
            }
            named = !named.is_sure && above.count > 0 && says_total(label(first)) ? Footer{first, true} : named;
            ++first;
        }
        if (!rows.is_comment() && read(rows.cells())) {
            above.add(number.value);
        }
    }
    return named;
}

} // namespace jetsum
