#include "libcore/expression/table.hpp"

#include "libcore/base/error.hpp"
#include "libcore/expression/scanner.hpp"

#include <cmath>

namespace jetsum::expression {
namespace {

void check_points(const jetsum_table &table) {
    const f64 *x = &required(table.x, "a table's x");
    const f64 *y = &required(table.y, "a table's y");
    for (i64 index = 0; index < table.count; ++index) {
        const i64 before = larger<i64>(index - 1, 0);
        if (!std::isfinite(x[index] - x[before]) || !std::isfinite(y[index] - y[before])) {
            refuse("table \"%s\": its points and their steps must be finite, but x[%lld] is %g and y[%lld] is %g",
                   table.name, index, x[index], index, y[index]);
        }
        if (index > 0 && x[index] <= x[before]) {
            refuse("table \"%s\": x must be increasing, but x[%lld] is %.15g after %.15g", table.name, index, x[index],
                   x[before]);
        }
    }
}

Table copy_of(const jetsum_table &given) {
    Table table = {given.name, u32(given.count), {}, {}};
    for (const f64 *column : {given.x, given.y}) {
        for (u32 index = 0; index < table.count; ++index) {
            table.as_f32.push_back(bit_cast<u32>(f32(column[index])));
            table.as_f64.push_back(bit_cast<u64>(column[index]));
        }
    }
    return table;
}

} // namespace

Tables copied_tables(const jetsum_parse_options &options) {
    if (options.table_count < 0 || options.table_count > JETSUM_MAX_TABLES) {
        refuse("an expression may have 0 to %d tables, not %d", JETSUM_MAX_TABLES, options.table_count);
    }
    Tables tables;
    i64 room = JETSUM_MAX_TABLE_POINTS;
    for (i32 index = 0; index < options.table_count; ++index) {
        const jetsum_table &given = (&required(options.tables, "options->tables"))[index];
        if (!is_name(&required(given.name, "a table's name"))) {
            refuse("the name of table %d must be letters, digits and underscores, with no digit first", index);
        }
        for (const auto &earlier : tables) {
            if (earlier->name == given.name) {
                refuse("two tables are called \"%s\"", given.name);
            }
        }
        if (given.count < 1 || given.count > room) {
            refuse("table \"%s\" has %lld points: each needs one or more, and all together may have %d", given.name,
                   i64(given.count), JETSUM_MAX_TABLE_POINTS);
        }
        room -= given.count;
        check_points(given);
        tables.push_back(std::make_shared<const Table>(copy_of(given)));
    }
    return tables;
}

} // namespace jetsum::expression
