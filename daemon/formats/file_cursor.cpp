#include "daemon/formats/file_cursor.hpp"

#include <algorithm>
#include <cstdio>

namespace jetsum {

std::size_t FileCursor::read(void *data, std::size_t size) noexcept {
    constexpr std::size_t block_size = 65536;
    std::size_t done = 0;
    try {
        while (done < size && position < file.size() && !exception_) {
            if (position < block_start_ || position >= block_start_ + block_.size()) {
                block_ = file.read_up_to(position, block_size);
                block_start_ = position;
            }
            const std::size_t copied = block_.copy(static_cast<char *>(data) + done, size - done,
                                                   static_cast<std::size_t>(position - block_start_));
            done += copied;
            position += copied;
        }
    } catch (const std::exception &) {
        exception_ = std::current_exception();
    }
    return done;
}

void FileCursor::seek(std::int64_t offset, int whence) noexcept {
    position =
        static_cast<std::uint64_t>(offset) + (whence == SEEK_CUR ? position : (whence == SEEK_END ? file.size() : 0));
}

void FileCursor::rethrow() const {
    if (exception_) {
        std::rethrow_exception(exception_);
    }
}

} // namespace jetsum
