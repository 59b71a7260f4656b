// What a call on the GPU leaves behind, between its last launch and its completion. Flights are used again.
#pragma once

#include "libcore/gpu/event_timer.hpp"
#include "libcore/gpu/gpu.hpp"
#include "libcore/memory/array.hpp"

#include <cstring>
#include <type_traits>
#include <vector>

namespace jetsum {

// A callable that is kept by value, with no allocation.
class Completion {
public:
    template <typename Action>
    explicit Completion(const Action &action) : run_([](const void *kept) { (*static_cast<const Action *>(kept))(); }) {
        static_assert(sizeof action <= sizeof action_ && std::is_trivially_copyable<Action>::value,
                      "capture the task and a few pointers");
        std::memcpy(action_, &action, sizeof action);
    }

    void operator()() const { run_(action_); }

private:
    void (*run_)(const void *kept);
    alignas(8) u8 action_[320];
};

struct Flight {
    struct Progress {
        bool is_taken = false;
        bool is_busy = false;         // something is queued that has not been waited for
        bool is_left_running = false; // nothing will wait for it
        bool has_staged = false;
        bool is_committed = false;
        bool wrote_host_memory = false;
        bool is_marked = false;
        double packing_ms = 0;
    };

    Progress progress;
    std::vector<Completion> completions;
    std::vector<std::shared_ptr<Module>> modules; // generated ones, which the cache may drop meanwhile
    EventTimer kernel_timer;
    EventTimer upload_timer;
    EventTimer download_timer;
    Event marker; // if is_marked, it follows the call's work

    void clear() {
        progress = {};
        completions.clear();
        modules.clear();
        kernel_timer.discard();
        upload_timer.discard();
        download_timer.discard();
    }
};

} // namespace jetsum
