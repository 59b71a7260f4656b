// The order in which accepted jobs run.
#include "daemon/supervisor/queue.hpp"

#include <algorithm>

namespace jetsum {

void Queue::push(int priority, QueuedJob job) {
    std::deque<QueuedJob> &level = levels_[priority];
    if (!level.empty()) {
        fronts_.erase({level.front().sequence, priority});
    }
    const auto precedes = [](uint64_t sequence, const QueuedJob &other) { return sequence < other.sequence; };
    const auto place = std::upper_bound(level.begin(), level.end(), job.sequence, precedes);
    level.insert(place, std::move(job));
    fronts_.emplace(level.front().sequence, priority);
    ++size_;
}

int Queue::next_priority() const {
    return overtaken_ >= overtake_limit_ ? fronts_.begin()->second : levels_.begin()->first;
}

const QueuedJob &Queue::next() const {
    return levels_.at(next_priority()).front();
}

QueuedJob Queue::pop() {
    const int priority = next_priority();
    const bool is_oldest = priority == fronts_.begin()->second;
    overtaken_ = is_oldest ? 0 : overtaken_ + 1;
    return take(levels_.find(priority), 0);
}

std::pair<int, QueuedJob> Queue::pop_last() {
    const auto level = std::prev(levels_.end());
    const int priority = level->first;
    return {priority, take(level, level->second.size() - 1)};
}

bool Queue::remove(const std::string &id) {
    for (auto level = levels_.begin(); level != levels_.end(); ++level) {
        for (size_t index = 0; index < level->second.size(); ++index) {
            if (level->second[index].id == id) {
                take(level, index);
                return true;
            }
        }
    }
    return false;
}

QueuedJob Queue::take(Levels::iterator level, size_t index) {
    std::deque<QueuedJob> &jobs = level->second;
    fronts_.erase({jobs.front().sequence, level->first});
    QueuedJob job = std::move(jobs[index]);
    jobs.erase(jobs.begin() + static_cast<std::ptrdiff_t>(index));
    if (jobs.empty()) {
        levels_.erase(level);
    } else {
        fronts_.emplace(jobs.front().sequence, level->first);
    }
    if (--size_ == 0) {
        overtaken_ = 0;
    }
    return job;
}

} // namespace jetsum
