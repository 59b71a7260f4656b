// Hands work to a thread that waits for it.
#include "daemon/worker/job_thread.hpp"

namespace jetsum {

JobThread::~JobThread() {
    start([this] { is_dismissed_ = true; });
    thread_.join();
}

void JobThread::start(std::function<void()> work) {
    std::unique_lock<std::mutex> lock(mutex_);
    work_ = std::move(work);
    lock.unlock();
    changed_.notify_all();
}

void JobThread::wait() {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait(lock, [this] { return !work_; });
}

void JobThread::serve() {
    std::unique_lock<std::mutex> lock(mutex_);
    while (!is_dismissed_) {
        changed_.wait(lock, [this] { return static_cast<bool>(work_); });
        lock.unlock();
        work_();
        lock.lock();
        work_ = nullptr;
        changed_.notify_all();
    }
}

} // namespace jetsum
