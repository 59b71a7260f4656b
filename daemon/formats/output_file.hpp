// A file that appears whole or not at all: it is written under a hidden name, and renamed when published.
#pragma once

#include "daemon/common/file.hpp"

#include <functional>

namespace jetsum {

class OutputFile {
public:
    OutputFile(int folder, std::string name);

    // Goes on from the first `length` bytes of the file at `kept_path`, which stays whether or not it is published.
    OutputFile(int folder, std::string name, std::string kept_path, std::uint64_t length);

    // Writes nothing, and only counts.
    explicit OutputFile(std::string name) : name_(std::move(name)) {}

    OutputFile(const OutputFile &) = delete;
    OutputFile &operator=(const OutputFile &) = delete;
    ~OutputFile(); // removes what was not published

    const std::string &name() const { return name_; }

    std::uint64_t size() const { return size_; }

    // Called between writes to the disk. It may throw, to stop.
    void on_write(std::function<void()> hook) { hook_ = std::move(hook); }

    void read(std::uint64_t offset, void *data, std::size_t size) const; // of what has been flushed
    void write(std::string_view bytes);
    void overwrite_start(std::string_view bytes); // nothing may be written after this
    void flush();
    void publish();

private:
    void write_through(std::string_view bytes);

    int folder_ = -1;
    std::string name_;
    std::string hidden_name_;
    std::string kept_path_;
    FileDescriptor file_;
    std::string pending_;
    std::uint64_t size_ = 0;
    std::function<void()> hook_;
};

// For a process that must exit without unwinding: removes its unpublished files from the folder.
void remove_unpublished_files(int folder);

} // namespace jetsum
