// seen/NAME: the files that a standing job has run on, and whether each has been added to a total.
//
// The file is a header and then 40 bytes for each run, little-endian and with a check of their own. Each is appended
// and synced, so only the last can be torn. Files that have gone are dropped when it is written afresh, but only
// after hundreds of others have come since: a disk that is not mounted must not be taken for one that was emptied.
// Those that are in a total go to added_files.hpp, and so are never added again.
#pragma once

#include "daemon/common/file.hpp"
#include "daemon/spool/standing_run.hpp"

#include <vector>

namespace jetsum {

class SeenRecord {
public:
    // Makes the file if there is none. Damage is an invalid_input.
    explicit SeenRecord(std::string path);

    // It differs for a record that has been deleted and begun again.
    uint64_t id() const { return id_; }
    bool is_empty() const { return entries_.empty(); }
    bool is_intact() const; // its file has not been deleted or replaced

    // Whether it has run on the file under this name, and nothing has touched it since. This needs no open file.
    bool has(const FileVersion &version);

    // What is known of the file under any name. One that comes under the name of a file which has been gone for
    // `absence_ms` is new, and otherwise a change to that file.
    struct History {
        bool has_run = false; // on this version
        bool was_added = false;
    };
    History look_up(const FileVersion &version, double absence_ms);

    // Writes what look_up() has learnt of renamed and touched files, if they are many. Losing that costs only time.
    void save_revisions();

    // Durable on return.
    void add(const FileVersion &version, bool was_added);

    void note_departure(uint64_t name);

    // A file that neither has() nor look_up() is asked about between these two calls has gone.
    void begin_census();
    void end_census();

private:
    struct Entry {
        FileVersion version;  // its name is 0 if another file has taken that
        float gone_since = 0; // in seconds on the monotonic clock; 0 while it is there
        bool was_added = false;
        bool is_doomed = false; // it had already gone at the last rewrite, and is dropped at the next
        bool was_met = true;
    };

    using Key = uint64_t FileVersion::*;

    // A hash table of places in entries_, since std::unordered_map would take three times the memory.
    struct Index {
        Key key;
        std::vector<uint32_t> slots = {}; // a place plus one, or 0
        size_t used = 0;
    };

    Entry *find(const Index &index, uint64_t value);
    void index(Index &index, size_t place);
    void rebuild(Index &index);
    void put(const Entry &entry);
    void revise(const Entry &known, const FileVersion &version);
    static std::string bytes_of(const Entry &entry);
    void load();
    void forget_doomed();
    void write_afresh();

    std::string path_;
    FileDescriptor file_;
    uint64_t length_ = 0;
    uint64_t id_ = 0;
    size_t appended_ = 0; // since entries were last dropped
    size_t revised_ = 0;  // files that have been renamed or touched since it was written afresh
    std::vector<Entry> entries_;
    Index by_name_ = {&FileVersion::name};
    Index by_identity_ = {&FileVersion::identity};
};

} // namespace jetsum
