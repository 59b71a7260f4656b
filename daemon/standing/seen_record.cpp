// The record of the files that a standing job has seen.
#include "daemon/standing/seen_record.hpp"

#include "daemon/common/checksum.hpp"
#include "daemon/common/clock.hpp"
#include "daemon/spool/folders.hpp"
#include "daemon/spool/names.hpp"
#include "daemon/standing/added_files.hpp"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace jetsum {
namespace {

// Four words; then a word of flags, whose upper part is the check.
using Row = std::array<uint64_t, 5>;

constexpr uint64_t format_word = 0x316e656573746a; // "jtseen1"
constexpr uint64_t added_flag = 1;
constexpr uint64_t doomed_flag = 2;
constexpr uint64_t flag_bits = 0xff;
constexpr size_t least_runs_between_rewrites = 256;
constexpr size_t rows_per_block = 2048;

std::string plain_bytes(Row row) {
    std::transform(row.begin(), row.end(), row.begin(), [](uint64_t word) -> uint64_t { return htole64(word); });
    return {reinterpret_cast<const char *>(row.data()), sizeof row};
}

std::string checked_bytes(Row row) {
    row.back() &= flag_bits;
    row.back() |= hash_of(plain_bytes(row)) & ~flag_bits;
    return plain_bytes(row);
}

std::optional<Row> checked_row(std::string_view bytes) {
    Row row{};
    std::memcpy(row.data(), bytes.data(), bytes.size());
    std::transform(row.begin(), row.end(), row.begin(), [](uint64_t word) -> uint64_t { return le64toh(word); });
    return checked_bytes(row) == bytes ? std::optional<Row>(row) : std::nullopt;
}

float seconds_now() {
    return static_cast<float>(monotonic_milliseconds() / 1e3);
}

size_t first_slot(uint64_t value, size_t slots) {
    return static_cast<size_t>((value * 0x9E3779B97F4A7C15U) >> 32) % slots;
}

} // namespace

SeenRecord::SeenRecord(std::string path) : path_(std::move(path)) {
    rebuild(by_name_);
    rebuild(by_identity_);
    if (exists(path_)) {
        load();
        return;
    }
    if (make_folder(folder_of(path_), 0755)) {
        sync_path(folder_of(folder_of(path_)));
    }
    id_ = hash_of(fresh_id(path_));
    write_afresh();
}

bool SeenRecord::is_intact() const {
    return is_same_file(file_.get(), path_);
}

void SeenRecord::load() {
    file_ = open_file(AT_FDCWD, path_, O_RDWR);
    const auto size = static_cast<uint64_t>(::lseek(file_.get(), 0, SEEK_END));
    const auto refuse = [&] {
        throw JobError(ErrorCode::invalid_input, path_ + " is damaged, or is from a later release; restore it, or "
                                                         "delete it to have every file run again");
    };
    entries_.reserve(static_cast<size_t>(size / sizeof(Row)) + least_runs_between_rewrites);
    uint64_t written_afresh = 0;
    std::string block;
    for (size_t at = 0; length_ < size; length_ += sizeof(Row), at += sizeof(Row)) {
        if (at >= block.size()) {
            block.resize(rows_per_block * sizeof(Row));
            block.resize(read_at(file_.get(), length_, block.data(), block.size(), path_));
            at = 0;
        }
        const std::optional<Row> row = checked_row(std::string_view(block).substr(at, sizeof(Row)));
        if (!row && length_ + sizeof(Row) >= size) {
            break;
        }
        if (!row || (length_ == 0 && (*row)[0] != format_word)) {
            refuse();
        } else if (length_ == 0) {
            id_ = (*row)[1];
            written_afresh = (*row)[2];
            appended_ = static_cast<size_t>((*row)[3]);
        } else {
            const FileVersion version = {(*row)[0], (*row)[1], (*row)[2], static_cast<uint32_t>((*row)[3] >> 32),
                                         static_cast<uint32_t>((*row)[3])};
            const bool is_doomed = (row->back() & doomed_flag) != 0;
            put({version, is_doomed ? -1e9F : 0, (row->back() & added_flag) != 0, is_doomed});
        }
    }
    if (length_ / sizeof(Row) < written_afresh + 1) {
        refuse();
    }
    appended_ += static_cast<size_t>(length_ / sizeof(Row) - written_afresh - 1);
}

std::string SeenRecord::bytes_of(const Entry &entry) {
    const uint64_t flags = (entry.was_added ? added_flag : 0) | (entry.is_doomed ? doomed_flag : 0);
    const FileVersion &version = entry.version;
    return checked_bytes(
        {version.name, version.stamp, version.identity, uint64_t{version.sample} << 32 | version.touch, flags});
}

void SeenRecord::write_afresh() {
    revised_ = 0; // even if there is no room, so that it is not tried again at once
    const std::string draft = folder_of(path_) + "/.new";
    FileDescriptor file = open_file(AT_FDCWD, draft, O_RDWR | O_CREAT | O_TRUNC, 0644);
    try {
        std::string block = checked_bytes({format_word, id_, entries_.size(), appended_, 0});
        for (const Entry &entry : entries_) {
            if ((block += bytes_of(entry)).size() >= rows_per_block * sizeof(Row)) {
                write_all(file.get(), std::exchange(block, ""), draft);
            }
        }
        write_all(file.get(), block, draft);
        sync_file(file.get(), draft);
        rename_path(draft, path_);
    } catch (const JobError &) {
        ::unlink(draft.c_str());
        throw;
    }
    file_ = std::move(file);
    length_ = (entries_.size() + 1) * sizeof(Row);
    sync_path(folder_of(path_));
}

// A slot may still point to an entry whose key has changed, which then simply does not match.
SeenRecord::Entry *SeenRecord::find(const Index &index, uint64_t value) {
    const size_t slots = index.slots.size();
    for (size_t slot = first_slot(value, slots); value != 0 && index.slots[slot] != 0; slot = (slot + 1) % slots) {
        if (Entry &entry = entries_[index.slots[slot] - 1]; entry.version.*index.key == value) {
            return &entry;
        }
    }
    return nullptr;
}

void SeenRecord::index(Index &index, size_t place) {
    const uint64_t value = entries_[place].version.*index.key;
    if (value == 0) {
        return;
    }
    if (++index.used > index.slots.size() / 3 * 2) {
        rebuild(index);
        return;
    }
    size_t slot = first_slot(value, index.slots.size());
    while (index.slots[slot] != 0) {
        slot = (slot + 1) % index.slots.size();
    }
    index.slots[slot] = static_cast<uint32_t>(place + 1);
}

void SeenRecord::rebuild(Index &table) {
    table = {table.key, std::vector<uint32_t>(entries_.size() * 5 / 2 + 64)};
    for (size_t place = 0; place < entries_.size(); ++place) {
        index(table, place);
    }
}

// A file whose name is taken may yet turn up under another, as when logs are rotated.
void SeenRecord::put(const Entry &entry) {
    Entry *same = find(by_identity_, entry.version.identity);
    Entry *named = find(by_name_, entry.version.name);
    if (named != nullptr && named != same) {
        named->version.name = 0;
        named->gone_since = named->gone_since != 0 ? named->gone_since : seconds_now();
    }
    if (same == nullptr) {
        entries_.push_back(entry);
        index(by_identity_, entries_.size() - 1);
        index(by_name_, entries_.size() - 1);
        return;
    }
    const bool was_added = same->was_added || entry.was_added;
    *same = entry;
    same->was_added = was_added;
    if (named != same) {
        index(by_name_, static_cast<size_t>(same - entries_.data()));
    }
}

bool SeenRecord::has(const FileVersion &version) {
    Entry *entry = find(by_name_, version.name);
    if (entry == nullptr) {
        return false;
    }
    const bool is_alike = entry->version.stamp == version.stamp;
    if (is_alike || entry->gone_since == 0) {
        entry->was_met = true;
        entry->is_doomed = false;
    }
    return is_alike && entry->version.touch == version.touch && entry->gone_since == 0;
}

// It has been renamed, or restored from a backup, or has only had its modes changed.
void SeenRecord::revise(const Entry &known, const FileVersion &version) {
    Entry revised = {known.version, 0, known.was_added};
    revised.version.name = version.name;
    if (known.version.has_contents_of(version)) {
        revised.version.touch = version.touch;
        revised.version.identity = version.identity != 0 ? version.identity : known.version.identity;
    }
    revised_ += bytes_of(revised) != bytes_of(known) ? 1 : 0;
    const auto place = static_cast<size_t>(&known - entries_.data());
    if (known.version.name != version.name) {
        put(revised);
    } else if (std::exchange(entries_[place], revised).version.identity != revised.version.identity) {
        index(by_identity_, place);
    }
}

SeenRecord::History SeenRecord::look_up(const FileVersion &version, double absence_ms) {
    const Entry *same = find(by_identity_, version.identity);
    const Entry *known = same != nullptr ? same : find(by_name_, version.name);
    if (known != nullptr && (known == same || known->version.has_contents_of(version))) {
        const History history = {known->version.has_contents_of(version), known->was_added};
        revise(*known, version);
        return history;
    }
    const AddedFiles dropped(path_, id_);
    if (dropped.has(version)) {
        put({version, 0, true});
        ++revised_;
        return {true, true};
    }
    const bool is_new =
        known == nullptr || (known->gone_since != 0 && (seconds_now() - known->gone_since) * 1e3 >= absence_ms);
    return {false, (!is_new && known->was_added) || dropped.has_any_version_of(version)};
}

void SeenRecord::add(const FileVersion &version, bool was_added) {
    const Entry entry = {version, 0, was_added};
    write_at(file_.get(), length_, bytes_of(entry), path_);
    sync_file(file_.get(), path_);
    length_ += sizeof(Row);
    ++appended_;
    put(entry);
}

void SeenRecord::note_departure(uint64_t name) {
    if (Entry *entry = find(by_name_, name); entry != nullptr && entry->gone_since == 0) {
        entry->gone_since = seconds_now();
    }
}

void SeenRecord::begin_census() {
    for (Entry &entry : entries_) {
        entry.was_met = false;
    }
}

void SeenRecord::end_census() {
    const float now = seconds_now();
    const bool may_be_unmounted =
        appended_ < least_runs_between_rewrites &&
        std::none_of(entries_.begin(), entries_.end(), [](const Entry &entry) { return entry.was_met; });
    size_t present = 0;
    for (Entry &entry : entries_) {
        entry.gone_since = entry.was_met || entry.gone_since != 0 || may_be_unmounted ? entry.gone_since : now;
        present += entry.gone_since == 0 ? 1 : 0;
    }
    if (appended_ >= std::max(least_runs_between_rewrites, present / 4)) {
        forget_doomed();
        write_afresh();
    }
}

void SeenRecord::save_revisions() {
    if (revised_ > entries_.size() / 16) {
        write_afresh();
    }
}

void SeenRecord::forget_doomed() {
    std::vector<FileVersion> added;
    for (const Entry &entry : entries_) {
        if (entry.is_doomed && entry.was_added) {
            added.push_back(entry.version);
        }
    }
    AddedFiles(path_, id_).add(added);
    entries_.erase(std::remove_if(entries_.begin(), entries_.end(), [](const Entry &entry) { return entry.is_doomed; }),
                   entries_.end());
    entries_.shrink_to_fit();
    for (Entry &entry : entries_) {
        entry.is_doomed = entry.gone_since != 0;
    }
    rebuild(by_name_);
    rebuild(by_identity_);
    appended_ = 0;
}

} // namespace jetsum
