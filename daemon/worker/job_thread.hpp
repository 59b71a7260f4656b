// A thread that serves one job after another, since starting one would take a tenth of a small job's time.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace jetsum {

class JobThread {
public:
    JobThread() : thread_([this] { serve(); }) {}
    JobThread(const JobThread &) = delete;
    JobThread &operator=(const JobThread &) = delete;
    ~JobThread();

    // The last work must have been waited for.
    void start(std::function<void()> work);
    void wait();

private:
    void serve();

    std::mutex mutex_;
    std::condition_variable changed_;
    std::function<void()> work_;
    bool is_dismissed_ = false;
    std::thread thread_;
};

} // namespace jetsum
