// A table's first rows, with what kind of thing each cell is. The layout is guessed from these.
#pragma once

#include "daemon/formats/table/lines.hpp"

#include <algorithm>

namespace jetsum {

// How much of a table the guesses look at.
constexpr std::size_t sample_rows = 500;
constexpr std::size_t sample_bytes = std::size_t{256} << 10;
constexpr std::size_t nowhere = SIZE_MAX;

struct SampledRow {
    SampledRow() = default;
    SampledRow(std::int64_t number, std::string_view whole, char delimiter) : line(number), text(whole) {
        const Cells cells = cells_of(text, delimiter);
        std::transform(cells.begin(), cells.end(), std::back_inserter(kinds), classify_cell);
    }

    std::int64_t line = 0;
    std::string text;
    bool is_comment = false;
    std::vector<CellKind> kinds;

    CellKind kind(std::size_t column) const { return column < kinds.size() ? kinds[column] : CellKind::empty; }
    std::size_t count(CellKind kind) const {
        return static_cast<std::size_t>(std::count(kinds.begin(), kinds.end(), kind));
    }
    std::size_t figures() const { return count(CellKind::figure) + count(CellKind::time); }

    // The first cell that is not empty, and one past the last.
    std::size_t margin() const {
        return static_cast<std::size_t>(std::find_if(kinds.begin(), kinds.end(), is_filled) - kinds.begin());
    }
    std::size_t width() const {
        return static_cast<std::size_t>(kinds.rend() - std::find_if(kinds.rbegin(), kinds.rend(), is_filled));
    }
    std::size_t numeric_width() const {
        return static_cast<std::size_t>(kinds.rend() - std::find(kinds.rbegin(), kinds.rend(), CellKind::number));
    }
    static bool is_filled(CellKind kind) { return kind != CellKind::empty; }

    // Words rather than values: a title, names or units.
    bool is_labels() const { return count(CellKind::number) == 0 && count(CellKind::word) > figures(); }
};

// The options with `delimiter` filled in, and with a "sep=" line added to the skipped ones. Fails where a comma could
// be a delimiter or a decimal mark, and the file gives reason to doubt.
TableOptions with_delimiter(const SourceFile &file, TableOptions options);

} // namespace jetsum
