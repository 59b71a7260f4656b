// Scratch memory that is handed out during a call and kept for the next, so a repeated call allocates nothing.
#pragma once

#include "kernels/common/portable.hpp"
#include "libcore/base/error.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace jetsum {

// The size of `count` things, if this process could address it.
inline size_t checked_bytes(u64 count, size_t size) {
    if (count > PTRDIFF_MAX / size) {
        fail(JETSUM_ERROR_OUT_OF_MEMORY, "%llu elements of %zu bytes are more than this process can address", count,
             size);
    }
    return size_t(count) * size;
}

// Block is a kind of memory, made from its size, with size().
template <typename Block>
class Arena {
public:
    static constexpr size_t alignment = 256;

    struct Piece {
        const Block &block;
        size_t offset;
    };

    Piece take(size_t bytes) {
        bytes = round_up(std::max<size_t>(bytes, 1), alignment);
        auto entry = std::find_if(entries_.begin(), entries_.end(), [&](const Entry &candidate) {
            return candidate.block.size() - candidate.used >= bytes;
        });
        if (entry == entries_.end()) {
            release_unused(); // they are too small, and the new block can stand in for them later
            entry = entries_.insert(entries_.end(), {Block(std::max(bytes, smallest_block)), 0});
        }
        entry->used += bytes;
        return {entry->block, entry->used - bytes};
    }

    size_t bytes_in_use() const {
        size_t bytes = 0;
        for (const Entry &entry : entries_) {
            bytes += entry.used;
        }
        return bytes;
    }

    // Takes back all that was handed out.
    void reset() {
        for (Entry &entry : entries_) {
            entry.used = 0;
        }
    }

    void release_unused() {
        entries_.erase(
            std::remove_if(entries_.begin(), entries_.end(), [](const Entry &entry) { return entry.used == 0; }),
            entries_.end());
    }

private:
    static constexpr size_t smallest_block = 256 << 10;

    struct Entry {
        Block block;
        size_t used;
    };

    std::vector<Entry> entries_;
};

} // namespace jetsum
