// Finds jobs in a spool that a daemon may be working on. Folders are searched in the order in which jobs move through
// them, so a job that moves meanwhile is never missed.
#pragma once

#include "daemon/spool/sequence.hpp"

#include <optional>
#include <string>
#include <vector>

namespace jetsum {

enum class Stage { incoming, active, done, failed };

struct JobPlace {
    Stage stage;
    std::string id; // in incoming/, the one that it will get unless that is taken
    std::string path;
    Serial serial;
    uint64_t inode = 0; // of an entry of incoming/

    bool has_result() const { return stage == Stage::done || stage == Stage::failed; }
};

// The jobs in incoming/, in no order.
std::vector<JobPlace> find_delivered(const Spool &spool);

// Every job with that name or ID, oldest first.
std::vector<JobPlace> find_jobs(const Spool &spool, const std::string &name);

// Of the file or folder that was delivered, which keeps it wherever the job moves; or 0.
uint64_t delivery_inode(const JobPlace &job);

// The entry of control/ that asks for the job to be cancelled.
std::string cancellation_request(const JobPlace &job);

std::optional<JobPlace> find_result(const Spool &spool, const std::string &id);

} // namespace jetsum
