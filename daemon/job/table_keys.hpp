// The keys that go beside `file` for a text table, and for nothing else.
#pragma once

#include "daemon/common/json.hpp"
#include "daemon/formats/table/table.hpp"
#include "daemon/job/keys.hpp"

namespace jetsum {

constexpr const char *table_keys = "missing delimiter decimal header comments skip first_line rows time_format";

bool has_table_keys(const Keys &keys);
TableOptions parse_table_keys(const Keys &keys);

// How a table was read, in the words of these keys.
Json add_table_report(Json table, const TableReport &report);

} // namespace jetsum
