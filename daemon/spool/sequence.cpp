// Eras and sequence numbers.
#include "daemon/spool/sequence.hpp"

#include "daemon/common/text.hpp"
#include "daemon/spool/folders.hpp"
#include "daemon/spool/ticket.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <tuple>

namespace jetsum {
namespace {

constexpr const char *mark_prefix = ".sequence,";
constexpr uint64_t numbers_per_block = 1000;

Serial read_mark(const std::string &mark) {
    std::vector<std::string> fields = split(mark, ',');
    fields.resize(3);
    return {std::strtoull(fields[2].c_str(), nullptr, 10), std::strtoull(fields[1].c_str(), nullptr, 10)};
}

} // namespace

AgeOrder::AgeOrder(const Spool &spool) {
    const std::string mark = exists(spool.active()) ? find_mark(spool.active(), mark_prefix) : "";
    if (!mark.empty()) {
        latest_era_ = read_mark(mark).era;
    }
}

bool AgeOrder::operator()(const Serial &left, const Serial &right) const {
    return std::make_tuple(left.era <= latest_era_, left.era, left.sequence) <
           std::make_tuple(right.era <= latest_era_, right.era, right.sequence);
}

SequenceNumbers::SequenceNumbers(const Spool &spool, void (*keep_alive)())
    : folder_(spool.active()), mark_(find_mark(folder_, mark_prefix)), next_(read_mark(mark_)) {
    next_.era = std::max(next_.era + 1, static_cast<uint64_t>(std::max<time_t>(std::time(nullptr), 0)));
    next_.sequence = std::max<uint64_t>(next_.sequence, 1);
    if (mark_.empty()) {
        for_each_result(spool, [&](const Ticket &result) {
            keep_alive();
            stay_above(result.serial());
        });
    }
}

Serial SequenceNumbers::take() {
    if (next_.sequence >= reserved_) {
        const std::string mark =
            mark_prefix + std::to_string(next_.sequence + numbers_per_block) + "," + std::to_string(next_.era);
        if (mark_.empty() || !exists(folder_ + "/" + mark_)) {
            make_mark(folder_ + "/" + mark);
        } else {
            rename_path(folder_ + "/" + mark_, folder_ + "/" + mark);
        }
        mark_ = mark;
        sync_path(folder_);
        reserved_ = next_.sequence + numbers_per_block;
    }
    return {next_.era, next_.sequence++};
}

void SequenceNumbers::stay_above(const Serial &serial) {
    next_ = {std::max(next_.era, serial.era + 1), std::max(next_.sequence, serial.sequence + 1)};
    reserved_ = 0;
}

} // namespace jetsum
