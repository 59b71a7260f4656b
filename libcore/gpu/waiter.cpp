#include "libcore/gpu/waiter.hpp"

#include "libcore/base/timing.hpp"

#include <utility>

namespace jetsum {
namespace {

constexpr double longest_poll_ms = 5;
constexpr u64 launches_per_milestone = 128; // the host keeps within two; the driver's queue holds about 1000

cuda::Event record(Event &event, cuda::Stream stream) {
    if (!event) {
        event = make_sleeping_event();
    }
    cuda::check(cuda::api().event_record(event.get(), stream), "record an event");
    return event.get();
}

} // namespace

Event make_sleeping_event() {
    return make_event(cuda::event_blocking_sync | cuda::event_disable_timing);
}

void Waiter::expect(double instructions, bool is_brief) {
    queued_.instructions += instructions;
    is_all_brief_ = is_all_brief_ && is_brief;
}

void Waiter::count_launch(cuda::Stream stream) {
    if (++queued_.launches % launches_per_milestone != 0) {
        return;
    }
    const u64 milestone = queued_.launches / launches_per_milestone;
    record(milestones_[milestone % 2], stream);
    if (milestone > 1) {
        cuda::check(cuda::api().event_wait(milestones_[(milestone - 1) % 2].get()), "wait for the GPU");
    }
}

void Waiter::forget() {
    queued_ = {};
    is_all_brief_ = true;
}

void Waiter::wait(cuda::Stream stream) {
    const cuda::Api &api = cuda::api();
    if (is_all_brief_) {
        cuda::check(api.stream_wait(stream), "wait for the GPU");
    } else {
        poll_then_sleep([&] { return api.stream_query(stream); }, [&] { return api.event_wait(record(end_, stream)); });
    }
    forget();
}

void Waiter::wait(cuda::Event sleeping_event) {
    const cuda::Api &api = cuda::api();
    poll_then_sleep([&] { return api.event_query(sleeping_event); }, [&] { return api.event_wait(sleeping_event); });
}

void Waiter::poll_then_sleep(FunctionRef<cuda::Result()> query, FunctionRef<cuda::Result()> sleep) {
    const Load load = std::exchange(queued_, {});
    const bool was_long = load == last_long_;
    const Stopwatch stopwatch;
    cuda::Result result = cuda::not_ready;
    while (!was_long && result == cuda::not_ready && stopwatch.elapsed_ms() < longest_poll_ms) {
        result = query();
    }
    cuda::check(result == cuda::not_ready ? sleep() : result, "wait for the GPU");
    if (stopwatch.elapsed_ms() >= longest_poll_ms) {
        last_long_ = load;
    } else if (was_long) {
        last_long_ = {-1, 0};
    }
}

} // namespace jetsum
