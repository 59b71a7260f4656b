// A position in a file, for the callbacks of C libraries, which no exception may leave.
#pragma once

#include "daemon/formats/reader.hpp"

#include <exception>

namespace jetsum {

class FileCursor {
public:
    explicit FileCursor(const SourceFile &source) : file(source) {}

    // Returns fewer bytes at the end of the file, and none once a read has failed or the job has been cancelled.
    std::size_t read(void *data, std::size_t size) noexcept;
    void seek(std::int64_t offset, int whence) noexcept; // as lseek

    // Call it after the library has returned: throws what a read would have.
    void rethrow() const;

    const SourceFile &file;
    std::uint64_t position = 0;

private:
    std::string block_; // headers are read a few bytes at a time
    std::uint64_t block_start_ = 0;
    std::exception_ptr exception_;
};

} // namespace jetsum
