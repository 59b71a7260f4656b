// Waiting for the GPU without keeping a core busy, and without slowing short work.
//
// Left to itself the driver spins. Sleeping costs up to some tenths of a millisecond in waking, so a wait polls until
// that is small beside it, and only then sleeps. Work that was long the last time sleeps from the start.
#pragma once

#include "libcore/base/function_ref.hpp"
#include "libcore/gpu/handles.hpp"

namespace jetsum {

class Waiter {
public:
    // Notes what has been queued since the last wait. `is_brief` is for work of microseconds.
    void expect(double instructions, bool is_brief);

    // Notes a launch. The driver spins when its queue is full, so this sleeps while the host is far ahead.
    void count_launch(cuda::Stream stream);

    // For work that is known to be done, or that somebody else will wait for.
    void forget();

    void wait(cuda::Stream stream);
    void wait(cuda::Event event);

private:
    struct Load {
        double instructions;
        u64 launches;

        bool operator==(const Load &other) const {
            return instructions == other.instructions && launches == other.launches;
        }
    };

    void poll_then_sleep(FunctionRef<cuda::Result()> query, FunctionRef<void()> sleep);
    void sleep_until_idle(cuda::Stream stream);
    void sleep_until(cuda::Event event);

    Load queued_ = {};
    Load last_long_ = {-1, 0};
    bool is_all_brief_ = true;
    Event alarm_;
    Stream side_stream_;
    Event milestones_[2];
};

} // namespace jetsum
