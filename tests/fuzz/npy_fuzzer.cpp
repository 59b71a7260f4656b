// Fuzzes the reader of .npy files.
#include "daemon/formats/npy.hpp"
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char *data, std::size_t size) {
    jetsum::testing::read_both_ways({data, size}, [](const jetsum::SourceFile &file) { return open_npy(file); });
    return 0;
}
