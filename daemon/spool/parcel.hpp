// A job on its way into incoming/. It is put together under a dot name, synced, and renamed into place, so the
// daemon sees all of it or nothing. One that is not delivered leaves nothing behind; its folder is locked, so that
// the daemon can tell when its maker has been killed.
#pragma once

#include "daemon/common/file.hpp"
#include "daemon/spool/spool.hpp"

#include <functional>
#include <set>
#include <string>

namespace jetsum {

class Parcel {
public:
    Parcel(const Spool &spool, const std::string &name);
    Parcel(const Parcel &) = delete;
    Parcel &operator=(const Parcel &) = delete;
    ~Parcel();

    // `path` is as the job spells it. `advance` hears how many bytes each step copied, and may throw.
    void add_input(const std::string &path, int file, const std::function<void(uint64_t)> &advance);

    // Both return the job's ID. A loose job takes no inputs along: it finds them in incoming/.
    std::string deliver_as_folder(const std::string &job_text);
    std::string deliver_loose(const std::string &job_text);

private:
    void make_shared_folder(const std::string &path);

    std::string incoming_;
    std::string id_;
    std::string staging_;
    std::set<std::string> folders_;
    FileDescriptor lock_;
};

// Removes an entry of incoming/ if it is a parcel that nobody is filling any more, and says whether it did.
bool remove_if_abandoned(const std::string &incoming, const std::string &entry);

} // namespace jetsum
