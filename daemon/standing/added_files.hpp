// seen/.added,NAME: the files that are in a standing job's totals, and that its record (seen_record.hpp) has dropped
// because they had gone. One that comes back is known by this, however long it was away.
//
// It is a hash table on the disk, and takes no memory. Level k has 2^k buckets of 64 little-endian keys, where 0 is a
// free place. A key goes in the first level whose bucket for it has room, so no key is ever moved.
//
// Each key includes the record's ID. So a record that is begun again finds none of the old keys, and one that is put
// back finds its own.
#pragma once

#include "daemon/spool/standing_run.hpp"

#include <string>
#include <vector>

namespace jetsum {

class AddedFiles {
public:
    AddedFiles(const std::string &record_path, uint64_t record_id);

    // Whether it has a file with these contents, and with this name or this identity.
    bool has(const FileVersion &version) const;

    // Whether it has a file with both this name and this identity, whatever its contents were.
    bool has_any_version_of(const FileVersion &version) const;

    // Durable on return.
    void add(const std::vector<FileVersion> &versions) const;

private:
    bool has_any(const std::vector<uint64_t> &keys) const;

    std::string path_;
    uint64_t record_id_;
};

} // namespace jetsum
