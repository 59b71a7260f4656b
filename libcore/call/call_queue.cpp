#include "libcore/call/call_queue.hpp"

#include "jetsum/stream.h"
#include "libcore/call/context.hpp"

#include <system_error>

namespace jetsum {
namespace {

struct DestroyInPlace {
    void operator()(Task *task) const { task->~Task(); }
};

} // namespace

// The reservation is released before the task, which may own what it reserves.
struct CallQueue::Slot {
    struct Call : Execution {
        Call(CallQueue &its_queue, const Task &task) : Execution(its_queue.context_, task), queue(its_queue) {}
        void ended() noexcept override { queue.retire_oldest(); }

        CallQueue &queue;
    };

    Slot(CallQueue &queue, u64 number, TaskMaker make_task)
        : task(make_task(&task_memory[0])), call(queue, *task),
          reservation(queue.context_, call.operands(), queue.shared_from_this(), number) {}

    alignas(std::max_align_t) u8 task_memory[largest_task_bytes];
    std::unique_ptr<Task, DestroyInPlace> task;
    Call call;
    Reservation reservation;
};

CallQueue::CallQueue(jetsum_context &context) : context_(context), slots_(JETSUM_MAX_QUEUED_CALLS * sizeof(Slot)) {
    try {
        thread_ = start_thread("jetsum-stream", [this] { serve(); });
    } catch (const std::system_error &error) {
        fail(JETSUM_ERROR_OUT_OF_MEMORY, "out of memory or threads: cannot start the stream's thread: %s",
             error.what());
    }
}

CallQueue::Slot &CallQueue::slot(u64 call) const {
    return reinterpret_cast<Slot *>(slots_.data())[call % JETSUM_MAX_QUEUED_CALLS];
}

CallQueue::Lock CallQueue::lock_in_same_process() {
    if (!survived_fork()) {
        refuse("a stream does not survive a fork: make a new one in the child");
    }
    return Lock(mutex_);
}

void CallQueue::push(TaskMaker make_task) {
    Lock lock = lock_in_same_process();
    const u64 number = submitted_;
    if (number - finished_ == JETSUM_MAX_QUEUED_CALLS) {
        finish_before(lock, finished_ + 1);
    }
    lock.unlock(); // a reservation may wait for another stream
    Execution &call = (new (&slot(number)) Slot(*this, number, make_task))->call;
    lock.lock();

    const bool is_next = !has_waiting_calls() && !is_turn_taken_ && !failure_;
    ++submitted_;
    if (is_next) {
        ++started_;
        bool has_run = true; // also if it throws
        take_turn(lock, [&] { has_run = context_.batch.run_if_quick(call); });
        started_ -= has_run ? 0 : 1;
    }
    wake_thread_if_needed();
}

// Destroying a buffer or a stream may complete calls, outside guarded().
void CallQueue::take_turn(Lock &lock, FunctionRef<void()> work) {
    const StandardFloatMode mode;
    is_turn_taken_ = true;
    lock.unlock();
    try {
        work();
        lock.lock();
    } catch (...) {
        lock.lock();
        failure_ = current_error();
    }
    is_turn_taken_ = false;
    if (!has_waiting_calls()) {
        has_progressed_.notify_all();
    }
}

void CallQueue::retire_oldest() noexcept {
    slot(finished_).~Slot(); // only the thread that has the turn changes the count
    const Lock lock(mutex_);
    if (++finished_ == awaited_) {
        has_progressed_.notify_all();
    }
}

void CallQueue::serve() {
    Lock lock(mutex_);
    for (;;) {
        has_work_.wait(lock, [&] { return is_closing_ || (has_waiting_calls() && !is_turn_taken_); });
        if (is_closing_) {
            return;
        }
        if (finished_ < awaited_ && awaited_ <= started_) {
            const u64 count = awaited_ - finished_;
            take_turn(lock, [&] { context_.batch.complete(count); });
            continue;
        }
        Execution &call = slot(started_++).call;
        const bool skips = failure_.has_value();
        take_turn(lock, [&] { skips ? call.end(true) : context_.batch.run(call); });
    }
}

void CallQueue::finish_before(Lock &lock, u64 end) {
    while (finished_ < end) {
        if (is_turn_taken_ || has_waiting_calls()) {
            awaited_ = awaited_ > finished_ ? std::min(awaited_, end) : end;
            has_progressed_.wait(lock);
        } else {
            const u64 count = end - finished_;
            take_turn(lock, [&] { context_.batch.complete(count); });
            wake_thread_if_needed();
        }
    }
}

void CallQueue::complete_if_done(Lock &lock) {
    if (!is_turn_taken_ && !has_waiting_calls() && finished_ != submitted_) {
        take_turn(lock, [&] { context_.batch.complete_if_done(); });
        wake_thread_if_needed();
    }
}

void CallQueue::wake_thread_if_needed() {
    if (has_waiting_calls()) {
        has_work_.notify_one();
    }
}

void CallQueue::finish_through(std::uint64_t call) {
    Lock lock(mutex_);
    finish_before(lock, call + 1);
}

// A failure is noted when the turn ends, just after its call has.
void CallQueue::finish_all(Lock &lock) {
    finish_before(lock, submitted_);
    has_progressed_.wait(lock, [&] { return !is_turn_taken_; });
}

void CallQueue::drain() {
    Lock lock = lock_in_same_process();
    finish_all(lock);
}

void CallQueue::wait() {
    Lock lock = lock_in_same_process();
    finish_all(lock);
    throw_failure();
}

bool CallQueue::poll() {
    Lock lock = lock_in_same_process();
    complete_if_done(lock);
    if (finished_ != submitted_) {
        return false;
    }
    finish_all(lock);
    throw_failure();
    return true;
}

void CallQueue::catch_up() {
    if (survived_fork()) {
        Lock lock(mutex_);
        complete_if_done(lock);
    }
}

void CallQueue::throw_failure() {
    if (failure_) {
        const Error error = *failure_;
        failure_.reset();
        throw Error(error);
    }
}

void CallQueue::close() {
    Lock lock(mutex_);
    finish_all(lock);
    is_closing_ = true;
    lock.unlock();
    has_work_.notify_one();
    thread_.join();
}

// In the child of a fork the thread is gone and cannot be joined, so the queue is abandoned.
QueueOwner::~QueueOwner() {
    if (queue_ && queue_->survived_fork()) {
        queue_->close();
    } else if (queue_) {
        alignas(decltype(queue_)) u8 never_destroyed[sizeof queue_];
        new (never_destroyed) std::shared_ptr<CallQueue>(std::move(queue_));
    }
}

} // namespace jetsum
