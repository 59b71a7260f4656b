// Finds jobs in a spool.
#include "daemon/spool/lookup.hpp"

#include "daemon/common/text.hpp"
#include "daemon/spool/folders.hpp"
#include "daemon/spool/names.hpp"
#include "daemon/spool/ticket.hpp"

#include <algorithm>
#include <cerrno>
#include <map>

namespace jetsum {
namespace {

bool may_hold_job(const std::string &folder) {
    try {
        return !find_job_file(folder).empty();
    } catch (const JobError &error) {
        return error.system_error() == EACCES;
    }
}

// A name that is too long for an ID shares that ID with others that start alike.
bool is_cut_from(const std::string &id, const std::string &name) {
    return shortened_id(name) != name && starts_with(id, shortened_id(name)) && !starts_with(id, name);
}

bool is_delivery_of(const JobPlace &job, const std::string &name) {
    const std::string entry = original_entry(file_name_of(job.path));
    return is_id_of(job.id, name) && (!is_cut_from(job.id, name) || entry == name || stem_of(entry) == name);
}

} // namespace

std::vector<JobPlace> find_delivered(const Spool &spool) {
    std::vector<JobPlace> jobs;
    for_each_entry(spool.incoming(), [&](const std::string &entry) {
        const std::string path = spool.incoming() + "/" + entry;
        const std::optional<struct stat> status = starts_with(entry, ".") ? std::nullopt : status_of(path);
        const bool is_folder = status && S_ISDIR(status->st_mode);
        if (status && (is_folder ? may_hold_job(path) : is_job_file_name(entry))) {
            jobs.push_back({Stage::incoming, shortened_id(delivered_name(entry, is_folder)), path, {}, status->st_ino});
        }
    });
    return jobs;
}

std::vector<JobPlace> find_jobs(const Spool &spool, const std::string &name) {
    const std::vector<JobPlace> delivered = find_delivered(spool);
    std::map<std::string, JobPlace> accepted;
    const std::pair<Stage, std::string> folders[] = {
        {Stage::active, spool.active()}, {Stage::done, spool.done()}, {Stage::failed, spool.failed()}};
    for (const auto &folder : folders) {
        if (!exists(folder.second)) {
            continue; // no daemon has served this spool yet
        }
        for_each_entry(folder.second, [&](const std::string &id) {
            const std::string path = folder.second + "/" + id;
            try {
                if (!is_id_of(id, name) || starts_with(id, ".")) {
                    return;
                }
                const Ticket ticket(path);
                const bool is_begun = folder.first == Stage::active && !ticket.holds_job(); // still in incoming/
                if (!is_begun && (!is_cut_from(id, name) || ticket.may_be_named(name))) {
                    accepted[id] = {folder.first, id, path, ticket.serial()};
                }
            } catch (const JobError &) {
                // It has moved on, to a folder that is searched later.
            }
        });
    }

    std::vector<JobPlace> jobs;
    jobs.reserve(accepted.size());
    for (const auto &entry : accepted) {
        jobs.push_back(entry.second);
    }
    const AgeOrder is_older(spool);
    std::sort(jobs.begin(), jobs.end(),
              [&](const JobPlace &left, const JobPlace &right) { return is_older(left.serial, right.serial); });
    for (const JobPlace &job : delivered) {
        if (is_delivery_of(job, name) && (accepted.empty() || exists(job.path))) {
            jobs.push_back(job);
        }
    }
    return jobs;
}

uint64_t delivery_inode(const JobPlace &job) {
    if (job.stage == Stage::incoming) {
        return job.inode;
    }
    try {
        const Ticket ticket(job.path);
        const auto status = status_of(ticket.input_folder().empty() ? ticket.job_path() : ticket.input_folder() + "/.");
        return status ? status->st_ino : 0;
    } catch (const JobError &) {
        return 0; // it has been deleted
    }
}

std::string cancellation_request(const JobPlace &job) {
    if (job.stage == Stage::incoming) {
        return std::to_string(job.inode) + "," + job.id + recall_extension;
    }
    return job.id + cancel_extension;
}

std::optional<JobPlace> find_result(const Spool &spool, const std::string &id) {
    if (exists(spool.done() + "/" + id)) {
        return JobPlace{Stage::done, id, spool.done() + "/" + id, {}};
    }
    if (exists(spool.failed() + "/" + id)) {
        return JobPlace{Stage::failed, id, spool.failed() + "/" + id, {}};
    }
    return std::nullopt;
}

} // namespace jetsum
