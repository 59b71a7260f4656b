// Publishes results, and carries out their receipts.
#include "daemon/supervisor/publisher.hpp"

#include "daemon/common/clock.hpp"
#include "daemon/common/text.hpp"
#include "daemon/spool/flat_result.hpp"
#include "daemon/spool/folders.hpp"
#include "daemon/spool/lookup.hpp"
#include "daemon/spool/names.hpp"
#include "daemon/supervisor/log.hpp"

#include <cmath>
#include <cstdlib>

namespace jetsum {
namespace {

constexpr const char *receipt_prefix = ".receipt,";
constexpr double settle_after_ms = 1000;
constexpr size_t receipts_per_settling = 16;
constexpr size_t most_overdue_receipts = 1000; // while the log cannot be written

} // namespace

Publisher::Publisher(const Spool &spool, const Settings &settings, StandingJobs &standing, Reporter &reporter)
    : spool_(spool), settings_(settings), standing_(standing), reporter_(reporter), log_(LineLog::of_results(spool)),
      latest_(spool, feed_watchdog) {}

// A link or a log line that cannot be written is logged once, and holds up no job.
void Publisher::attempt(const std::function<void()> &work, bool &is_failing) const {
    try {
        work();
        is_failing = false;
    } catch (const JobError &error) {
        if (!std::exchange(is_failing, true)) {
            log(LogLevel::warning, error.what());
        }
    }
}

std::string Publisher::leave_receipt(const Ticket &ticket, const std::optional<StandingRun> &run) {
    std::string mark = spool_.active() + "/" + receipt_prefix + std::to_string(last_line_ + 1) + "," +
                       std::to_string(ticket.serial().sequence) + "," + ticket.id();
    try {
        if (run) {
            write_new_file(mark, run->to_text());
        } else {
            make_mark(mark);
        }
    } catch (const JobError &error) {
        if (run || !is_lack_of_room(error)) {
            throw;
        }
        return "";
    }
    sync_path(spool_.active());
    return mark;
}

void Publisher::publish(Ticket &ticket, const Json &result, const std::vector<std::string> &totals) {
    const bool has_succeeded = result["error"].is_null();
    const uint64_t sequence = ticket.serial().sequence;
    std::optional<StandingRun> run;
    try {
        run = ticket.is_standing() ? std::optional<StandingRun>(ticket.standing_run()) : std::nullopt;
    } catch (const JobError &error) {
        // A job that failed for a damaged ticket still gets its result.
        if (has_succeeded || error.code() != ErrorCode::invalid_input) {
            throw;
        }
    }
    if (run) {
        run->totals = totals;
    }
    if (ticket.is_standing() && totals.empty()) {
        discard_staged_totals(sequence); // of a job that was cancelled as it finished
    }
    ticket.forget_attempts(); // which frees an inode
    const std::string mark = leave_receipt(ticket, run);
    const std::string folder = ticket.publish(spool_, has_succeeded);
    if (run) {
        commit(*run, sequence);
    }
    settle_at_ = receipts_.empty() ? monotonic_milliseconds() + settle_after_ms : settle_at_;
    receipts_[++last_line_] = {sequence, ticket.id(), mark};
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    announce(folder, ticket, result, now, last_line_);
    reporter_.report(file_name_of(folder), result, run ? run->standing_job : "");
    if (mark.empty() || receipts_.size() >= receipts_per_settling) {
        settle();
    }
}

void Publisher::discard_staged_totals(uint64_t sequence) const {
    for (size_t index = 0; exists(spool_.staged_total(sequence, index)); ++index) {
        remove_file(spool_.staged_total(sequence, index));
    }
}

void Publisher::commit(const StandingRun &run, uint64_t sequence) const {
    if (!run.totals.empty() && make_folder(spool_.totals(), 0755)) {
        sync_path(spool_.root());
    }
    for (size_t index = 0; index < run.totals.size(); ++index) {
        if (exists(spool_.staged_total(sequence, index))) {
            rename_path(spool_.staged_total(sequence, index), spool_.totals() + "/" + run.totals[index]);
        }
    }
    if (!run.totals.empty()) {
        sync_path(spool_.totals());
        sync_path(spool_.active());
    }
    standing_.note_run(run);
}

// The link comes first, so that whoever reads the line finds it in place. Lines stay in order.
void Publisher::announce(const std::string &folder, const Ticket &ticket, const Json &result, const timespec &time,
                         uint64_t line) {
    const std::string id = file_name_of(folder);
    if (result["error"].is_null()) {
        attempt([&] { latest_.offer(id, ticket.name(), ticket.serial()); }, links_are_failing_);
    }
    const auto append = [&] {
        log_.append(flat_record(Json().set("line", line), id, time, result), settings_.results_log_bytes);
        last_written_ = line;
    };
    if (line == receipts_.upper_bound(last_written_)->first) {
        attempt(append, log_is_failing_);
    }
}

// Where the result is, or "" if it has been deleted. It has another ID if restored results had taken its own.
std::string Publisher::find_published(const Receipt &receipt) const {
    const std::optional<JobPlace> usual = find_result(spool_, receipt.id);
    if (!usual || Ticket(usual->path).serial().sequence == receipt.sequence) {
        return usual ? usual->path : "";
    }
    for (const JobPlace &job : find_jobs(spool_, receipt.id)) {
        if (job.has_result() && job.serial.sequence == receipt.sequence) {
            return job.path;
        }
    }
    return "";
}

void Publisher::announce_overdue() {
    for (auto next = receipts_.upper_bound(last_written_); next != receipts_.end(); ++next) {
        feed_watchdog();
        try {
            const std::string folder = find_published(next->second);
            const std::optional<struct stat> status =
                folder.empty() ? std::nullopt : status_of(folder + "/" + result_file_name);
            if (status) {
                announce(folder, Ticket(folder), read_result(folder), status->st_mtim, next->first);
            }
            if (status && last_written_ != next->first && last_line_ - next->first < most_overdue_receipts) {
                return;
            }
        } catch (const JobError &) {
            // It has just been deleted, or cannot be read.
        }
        last_written_ = next->first;
    }
}

void Publisher::settle() {
    announce_overdue();
    settle_at_ = monotonic_milliseconds() + settle_after_ms;
    if (receipts_.empty() || receipts_.begin()->first > last_written_) {
        return;
    }
    bool is_failing = log_is_failing_;
    const auto sync_and_drop = [&] {
        log_.sync();
        if (exists(spool_.latest())) {
            sync_path(spool_.latest());
        }
        for (; !receipts_.empty() && receipts_.begin()->first <= last_written_; receipts_.erase(receipts_.begin())) {
            if (const std::string &mark = receipts_.begin()->second.mark; !mark.empty()) {
                remove_file(mark);
            }
        }
    };
    attempt(sync_and_drop, is_failing);
    log_is_failing_ = log_is_failing_ || is_failing;
}

void Publisher::tidy_links() {
    constexpr size_t links_per_scan = 256;
    attempt([&] { latest_.make_if_missing(); }, links_are_failing_);
    latest_.tidy(links_per_scan);
}

void Publisher::attend() {
    if (monotonic_milliseconds() >= next_due()) {
        settle();
    }
}

double Publisher::next_due() const {
    return receipts_.empty() ? HUGE_VAL : settle_at_;
}

void Publisher::recover(bool is_running) {
    std::map<uint64_t, Receipt> found;
    std::vector<std::string> staged_totals;
    for_each_entry(spool_.active(), [&](const std::string &entry) {
        const std::vector<std::string> fields =
            starts_with(entry, receipt_prefix) ? split(entry, ',') : std::vector<std::string>();
        if (fields.size() >= 4) {
            found[std::strtoull(fields[1].c_str(), nullptr, 10)] = {
                std::strtoull(fields[2].c_str(), nullptr, 10),
                entry.substr(fields[0].size() + fields[1].size() + fields[2].size() + 3),
                spool_.active() + "/" + entry};
        } else if (starts_with(entry, staged_total_prefix) && !is_running) {
            staged_totals.push_back(spool_.active() + "/" + entry);
        }
    });
    for (const auto &[line, receipt] : found) {
        if (receipts_.count(line) != 0) {
            continue;
        }
        const std::string ticket = spool_.active() + "/" + receipt.id;
        if (exists(ticket) && Ticket(ticket).serial().sequence == receipt.sequence) {
            remove_file(receipt.mark);
            sync_path(spool_.active()); // or it might come back once the job has been withdrawn
            continue;
        }
        try {
            if (const std::optional<struct stat> status = status_of(receipt.mark); status && status->st_size > 0) {
                commit(StandingRun::read(receipt.mark), receipt.sequence);
            }
        } catch (const JobError &error) {
            if (error.code() != ErrorCode::invalid_input) {
                throw;
            }
            log(LogLevel::warning, error.what());
        }
        receipts_[line] = receipt;
        attempt(
            [&, &published = receipt] {
                if (const std::string folder = find_published(published); folder_of(folder) == spool_.done()) {
                    const Ticket result(folder);
                    latest_.offer(result.id(), result.name(), result.serial());
                }
            },
            links_are_failing_);
        last_line_ = std::max(last_line_, line);
    }
    for (const std::string &path : staged_totals) {
        remove_file(path);
    }
    attempt([&] { last_written_ = std::max(last_written_, static_cast<uint64_t>(log_.last()["line"].number())); },
            log_is_failing_);
    last_line_ = std::max(last_line_, last_written_);
    settle();
}

} // namespace jetsum
