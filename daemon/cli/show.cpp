// `jetsum show`: a job's result, or how far it has come.
#include "daemon/cli/commands.hpp"
#include "daemon/cli/spool_client.hpp"
#include "daemon/common/text.hpp"
#include "daemon/spool/lock.hpp"

#include <cstdio>

namespace jetsum {
namespace {

Json describe_unfinished(const JobPlace &job, const std::optional<Json> &daemon) {
    Json description = Json().set("id", job.id).set("status", job.stage == Stage::active ? "queued" : "waiting");
    if (!daemon) {
        return description.set("reason", "jetsumd is not running");
    }
    const Json &running = (*daemon)["running"];
    if (job.stage == Stage::active && running["id"].text() == job.id) {
        return description.set("status", "running").set("phase", running["phase"]).set("fraction", running["fraction"]);
    }
    description.set("reason", (*daemon)["reason"].text());
    for (const Json &waiting : (*daemon)["waiting"].items()) {
        if (job.stage == Stage::incoming && waiting["entry"].text() == file_name_of(job.path)) {
            description.set("reason", waiting["reason"]);
        }
    }
    for (const Json &shelved : (*daemon)["shelved"].items()) {
        if (job.stage == Stage::active && shelved["id"].text() == job.id) {
            description.set("reason", shelved["reason"]);
        }
    }
    return description;
}

int show(const Arguments &arguments) {
    const SpoolClient client(arguments);
    const JobPlace job = client.find(arguments.operands.front());
    if (job.has_result()) {
        client.print_result(job);
        return 0;
    }
    const Json description = describe_unfinished(job, read_daemon_status(client.spool()));
    std::string line = job.id + " is " + description["status"].text();
    if (!description["phase"].is_null()) {
        line += format(": %s, %.0f%%", description["phase"].text().c_str(), 100 * description["fraction"].number());
    }
    if (!description["reason"].text().empty()) {
        line += ": " + description["reason"].text();
    }
    std::printf("%s\n", (client.wants_json() ? description.dump() : printable(line)).c_str());
    return 0;
}

} // namespace

Command show_command() {
    return {"show",
            "NAME",
            "show a job's result, or how far it has come",
            "NAME is an ID, or a name for the newest job of that name. With --json, a finished job's result.json is\n"
            "printed; any other job has the status \"waiting\", \"queued\" or \"running\".",
            with_spool_options({{"--id", nullptr, "NAME is an exact ID, even if newer jobs have that name"}}),
            with_json_errors<show>};
}

} // namespace jetsum
