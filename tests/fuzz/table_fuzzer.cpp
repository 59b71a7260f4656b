// Fuzzes the reader of text tables. The first byte chooses the options.
#include "daemon/formats/table/table.hpp"
#include "tests/fuzz/harness.hpp"

namespace {

jetsum::TableOptions options_from(unsigned bits) {
    jetsum::TableOptions options;
    const jetsum::ColumnChoice columns[] = {{"v", {}}, {"", 1}, {"1", 1}};
    if ((bits & 3) != 0) {
        options.columns = {columns[(bits & 3) - 1]};
    }
    options.missing = static_cast<jetsum::TableOptions::Missing>((bits >> 2 & 3) % 3);
    if ((bits >> 4 & 3) == 1 || (bits >> 4 & 3) == 2) {
        options.header = (bits >> 4 & 3) == 1;
    }
    options.decimal_mark = (bits & 64) != 0 ? ',' : '\0';
    return options;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char *data, std::size_t size) {
    if (size == 0) {
        return 0;
    }
    const unsigned bits = static_cast<unsigned char>(data[0]);
    jetsum::testing::read_both_ways({data + 1, size - 1}, [bits](const jetsum::SourceFile &file) {
        return open_table(file, options_from(bits), (bits & 128) != 0 ? JETSUM_I16 : JETSUM_F64);
    });
    return 0;
}
