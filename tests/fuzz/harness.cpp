#include "tests/fuzz/harness.hpp"

#include "daemon/common/error.hpp"
#include "daemon/common/text.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>

namespace jetsum::testing {
namespace {

constexpr const char *file_name = "fuzzed";

void require(bool condition, const char *complaint) {
    if (condition) {
        return;
    }
    std::fprintf(stderr, "%s\n", complaint);
    std::abort();
}

std::string read_in_chunks(ArrayReader &reader, std::int64_t chunk) {
    const std::int64_t count = element_count(reader.shape());
    std::string bytes(static_cast<std::size_t>(byte_count(reader.dtype(), reader.shape())), '\0');
    for (std::int64_t first = 0; first < count; first += chunk) {
        const std::size_t offset = static_cast<std::size_t>(first) * jetsum_dtype_size(reader.dtype());
        reader.read(first, static_cast<std::size_t>(std::min(chunk, count - first)), &bytes[offset]);
    }
    return bytes;
}

} // namespace

void read_both_ways(std::string_view bytes, const std::function<ReaderPointer(const SourceFile &)> &open) {
    FileDescriptor descriptor(::memfd_create(file_name, 0));
    write_all(descriptor.get(), bytes, file_name);
    const SourceFile file(std::move(descriptor), file_name);
    bool was_read = false;
    try {
        const ReaderPointer reader = open(file);
        const std::string whole = read_in_chunks(*reader, absurd_size);
        was_read = true;
        require(read_in_chunks(*reader, 3) == whole, "the chunks differ from the whole");
        for (const std::string &warning : file.findings().warnings) {
            require(printable(warning) == warning, "a warning holds raw bytes of the file");
        }
    } catch (const JobError &error) {
        require(!was_read && error.code() == ErrorCode::invalid_input && starts_with(error.what(), file_name),
                error.what());
        require(printable(error.what()) == error.what(), "a message holds raw bytes of the file");
        require(!ends_with(error.what(), "being read"), "the passes over the file disagree");
    }
}

} // namespace jetsum::testing
