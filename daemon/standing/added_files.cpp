#include "daemon/standing/added_files.hpp"

#include "daemon/common/checksum.hpp"
#include "daemon/common/file.hpp"
#include "daemon/spool/folders.hpp"

#include <endian.h>
#include <fcntl.h>

#include <algorithm>
#include <array>

namespace jetsum {
namespace {

using Bucket = std::array<uint64_t, 64>;

uint64_t key_of(std::initializer_list<uint64_t> words) {
    std::string text;
    for (const uint64_t word : words) {
        text += std::to_string(word) + " ";
    }
    return std::max<uint64_t>(hash_of(text), 1);
}

// A file keeps its identity when it is renamed, and its name when it is restored from a backup.
std::vector<uint64_t> keys_of_contents(uint64_t record_id, const FileVersion &version) {
    std::vector<uint64_t> keys;
    if (version.name != 0) {
        keys.push_back(key_of({record_id, version.name, 0, version.stamp, version.sample}));
    }
    if (version.identity != 0) {
        keys.push_back(key_of({record_id, 0, version.identity, version.stamp, version.sample}));
    }
    return keys;
}

// Not the identity alone: over years, a file on another disk or from another boot may have the same.
uint64_t key_of_file(uint64_t record_id, const FileVersion &version) {
    return key_of({record_id, version.name, version.identity});
}

struct KeyPlace {
    uint64_t offset; // of the key, or else of the free place that it would take
    bool is_found;
};

// Beyond its end, and in its holes, the file reads as free places.
KeyPlace find_key(int file, uint64_t key, const std::string &path) {
    for (uint64_t buckets = 1;; buckets *= 2) {
        const uint64_t start = (buckets - 1 + (key ^ key >> 32) % buckets) * sizeof(Bucket);
        Bucket bucket{};
        read_at(file, start, bucket.data(), sizeof bucket, path);
        for (size_t place = 0; place < bucket.size(); ++place) {
            if (bucket[place] == 0 || le64toh(bucket[place]) == key) {
                return {start + place * sizeof key, bucket[place] != 0};
            }
        }
    }
}

} // namespace

AddedFiles::AddedFiles(const std::string &record_path, uint64_t record_id)
    : path_(folder_of(record_path) + "/.added," + file_name_of(record_path)), record_id_(record_id) {}

bool AddedFiles::has_any(const std::vector<uint64_t> &keys) const {
    if (!exists(path_)) {
        return false;
    }
    const FileDescriptor file = open_file(AT_FDCWD, path_, O_RDONLY);
    return std::any_of(keys.begin(), keys.end(),
                       [&](uint64_t key) { return find_key(file.get(), key, path_).is_found; });
}

bool AddedFiles::has(const FileVersion &version) const {
    return has_any(keys_of_contents(record_id_, version));
}

bool AddedFiles::has_any_version_of(const FileVersion &version) const {
    return has_any({key_of_file(record_id_, version)});
}

void AddedFiles::add(const std::vector<FileVersion> &versions) const {
    if (versions.empty()) {
        return;
    }
    const FileDescriptor file = open_file(AT_FDCWD, path_, O_RDWR | O_CREAT, 0644);
    for (const FileVersion &version : versions) {
        std::vector<uint64_t> keys = keys_of_contents(record_id_, version);
        keys.push_back(key_of_file(record_id_, version));
        for (const uint64_t key : keys) {
            const uint64_t stored = htole64(key);
            write_at(file.get(), find_key(file.get(), key, path_).offset,
                     {reinterpret_cast<const char *>(&stored), sizeof stored}, path_);
        }
    }
    sync_file(file.get(), path_);
    sync_path(folder_of(path_));
}

} // namespace jetsum
