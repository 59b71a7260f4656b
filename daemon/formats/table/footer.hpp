// Tells a summary under a table from its last rows, by arithmetic: in any language, it repeats a statistic of the body.
#pragma once

#include "daemon/formats/table/layout.hpp"

namespace jetsum {

struct Footer {
    std::size_t first = nowhere; // among the candidates
    bool is_sure = false;        // the labels show it too
};

// The candidates are the last rows, which start with a word or a gap.
Footer find_footer(const SourceFile &file, const TableLayout &layout, const std::vector<SampledRow> &candidates);

} // namespace jetsum
