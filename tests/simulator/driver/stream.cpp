// Streams and events.
#include "tests/simulator/driver/stream.hpp"

#include "tests/simulator/driver/handles.hpp"
#include "tests/simulator/driver/memory.hpp"

#include <algorithm>
#include <chrono>

namespace jetsum::simulator {
namespace {

// A place in a stream's queue, and the time at which the stream got there.
struct Mark {
    std::shared_ptr<Stream> stream;
    std::uint64_t position = 0;
    std::chrono::steady_clock::time_point time;

    bool reached() const { return stream->finished >= position; }
};

struct Event {
    bool timed = true;
    bool sleeps = false;
    std::shared_ptr<Mark> mark; // of its latest record
};

using Streams = Handles<cuda::Stream, Stream>;
using Events = Handles<cuda::Event, Event>;

const std::shared_ptr<Stream> &default_stream() {
    static auto *const stream = new std::shared_ptr<Stream>(std::make_shared<Stream>());
    return *stream;
}

void run_until(Stream &stream, std::uint64_t position) {
    while (stream.finished < position) {
        if (sticky_error == cuda::success) {
            stream.queue.front()();
        }
        stream.queue.pop_front();
        ++stream.finished;
    }
}

cuda::Result wait_until(Stream &stream, std::uint64_t position) {
    run_until(stream, position);
    protect_from_cpu();
    return sticky_error;
}

// Each query lets one operation run, so that polling sees unfinished work and still ends.
cuda::Result query(Stream &stream, std::uint64_t position) {
    if (stream.finished >= position) {
        return cuda::success;
    }
    if (const cuda::Result failure = wait_until(stream, stream.finished + 1)) {
        return failure;
    }
    totals.waits += stream.finished == position ? 1 : 0;
    return stream.finished == position ? cuda::success : cuda::not_ready;
}

void order_after(Stream &stream, const std::shared_ptr<Stream> &earlier, std::uint64_t position) {
    if (earlier->finished < position) {
        stream.queue.emplace_back([earlier, position] { run_until(*earlier, position); });
    }
}

} // namespace

std::shared_ptr<Stream> find_stream(cuda::Stream handle) {
    constexpr std::uintptr_t last_default_handle = 2; // NULL, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD
    return reinterpret_cast<std::uintptr_t>(handle) <= last_default_handle ? default_stream() : Streams::get(handle);
}

bool is_default(const Stream &stream) {
    return &stream == default_stream().get();
}

bool gpu_is_busy() {
    const auto is_busy = [](const auto &entry) { return !entry.second->queue.empty(); };
    return !default_stream()->queue.empty() || std::any_of(Streams::all().begin(), Streams::all().end(), is_busy);
}

void enqueue(Stream &stream, std::function<void()> operation) {
    if (stream.blocking) {
        order_after(stream, default_stream(), default_stream()->issued());
    } else if (is_default(stream)) {
        for (const auto &entry : Streams::all()) {
            if (entry.second->blocking) {
                order_after(stream, entry.second, entry.second->issued());
            }
        }
    }
    stream.queue.push_back(std::move(operation));
    protect_from_cpu();
}

cuda::Result finish(Stream &stream) {
    return wait_until(stream, stream.issued());
}

cuda::Result finish_all_streams() {
    for (const auto &entry : Streams::all()) {
        run_until(*entry.second, entry.second->issued());
    }
    return finish(*default_stream());
}

JETSUM_DRIVER_CALL cuCtxSynchronize() {
    const Call call;
    return call.failure() ? call.failure() : finish_all_streams();
}

JETSUM_DRIVER_CALL cuStreamCreate(cuda::Stream *handle, unsigned flags) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const auto stream = std::make_shared<Stream>();
    stream->blocking = (flags & cuda::stream_non_blocking) == 0;
    *handle = Streams::add(stream);
    return cuda::success;
}

JETSUM_DRIVER_CALL cuStreamDestroy_v2(cuda::Stream handle) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const std::shared_ptr<Stream> stream = Streams::get(handle);
    finish(*stream);
    detach_memory_from(*stream);
    Streams::remove(handle);
    return cuda::success;
}

JETSUM_DRIVER_CALL cuStreamSynchronize(cuda::Stream handle) {
    const Call call;
    ++totals.waits;
    return call.failure() ? call.failure() : finish(*find_stream(handle));
}

JETSUM_DRIVER_CALL cuStreamQuery(cuda::Stream handle) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    Stream &stream = *find_stream(handle);
    return query(stream, stream.issued());
}

JETSUM_DRIVER_CALL cuStreamWaitEvent(cuda::Stream handle, cuda::Event event, unsigned /*flags*/) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    if (const std::shared_ptr<Mark> mark = Events::get(event)->mark) {
        order_after(*find_stream(handle), mark->stream, mark->position);
    }
    return cuda::success;
}

JETSUM_DRIVER_CALL cuEventCreate(cuda::Event *handle, unsigned flags) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const auto event = std::make_shared<Event>();
    event->timed = (flags & cuda::event_disable_timing) == 0;
    event->sleeps = (flags & cuda::event_blocking_sync) != 0;
    *handle = Events::add(event);
    return cuda::success;
}

JETSUM_DRIVER_CALL cuEventDestroy_v2(cuda::Event handle) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    Events::get(handle);
    Events::remove(handle);
    return cuda::success;
}

JETSUM_DRIVER_CALL cuEventRecord(cuda::Event event, cuda::Stream stream) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const auto mark = std::make_shared<Mark>();
    mark->stream = find_stream(stream);
    enqueue(*mark->stream, [mark] { mark->time = std::chrono::steady_clock::now(); });
    mark->position = mark->stream->issued();
    Events::get(event)->mark = mark;
    return cuda::success;
}

JETSUM_DRIVER_CALL cuEventSynchronize(cuda::Event event) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const std::shared_ptr<Mark> mark = Events::get(event)->mark;
    ++totals.waits;
    totals.sleeps += Events::get(event)->sleeps ? 1 : 0;
    return mark ? wait_until(*mark->stream, mark->position) : cuda::success;
}

JETSUM_DRIVER_CALL cuEventQuery(cuda::Event event) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const std::shared_ptr<Mark> mark = Events::get(event)->mark;
    return mark ? query(*mark->stream, mark->position) : cuda::success;
}

JETSUM_DRIVER_CALL cuEventElapsedTime(float *milliseconds, cuda::Event start_handle, cuda::Event end_handle) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const Event &start = *Events::get(start_handle);
    const Event &end = *Events::get(end_handle);
    if (!start.timed || !end.timed || !start.mark || !end.mark) {
        return refuse(cuda::invalid_handle, "an event has no time: it is untimed, or was never recorded");
    }
    if (!start.mark->reached() || !end.mark->reached()) {
        return cuda::not_ready;
    }
    *milliseconds = std::chrono::duration<float, std::milli>(end.mark->time - start.mark->time).count();
    return cuda::success;
}

} // namespace jetsum::simulator
