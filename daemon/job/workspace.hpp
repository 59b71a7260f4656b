// What a running task has to work with: the context, memory within the job's limit, chunks of its inputs, and progress.
#pragma once

#include "daemon/job/input.hpp"
#include "daemon/job/monitor.hpp"

#include <exception>

namespace jetsum {

// For all the streamed inputs together.
constexpr std::uint64_t largest_chunk_bytes = std::uint64_t{32} << 20;

class Workspace {
public:
    using Chunks = std::vector<jetsum_array>;

    Workspace(const RunSettings &settings, std::string job_file, Monitor &monitor, std::uint64_t spare_bytes)
        : context_(settings.context), overseer_(settings.overseer), job_file_(std::move(job_file)), monitor_(monitor),
          spare_bytes_(spare_bytes) {}

    jetsum_context *context() const { return context_; }

    // Give it every library call's status. It throws with the library's message, and an invalid argument becomes
    // `blame`.
    void check(jetsum_status status, ErrorCode blame = ErrorCode::invalid_input);

    // Undefined contents. Fails with out_of_memory beyond the job's limit.
    JobArray allocate(jetsum_dtype dtype, const Shape &shape);

    // Calls `use` with a flat view of each input, in step, until all are used up: once if they are in memory, even
    // when empty, and chunk by chunk if they are streamed. Each count must be a multiple of the smallest, so that a
    // table can go along with a key for each row. It may be called again; `pass` and `passes` are for the progress.
    // The first input is cut only between rows of `row_length` elements.
    void for_each_chunk(const std::vector<const Input *> &inputs, const std::function<void(const Chunks &)> &use,
                        int pass = 0, int passes = 1, std::int64_t row_length = 1);

    // Throws if the job is cancelled or out of time. Long work should call it several times a second.
    void progress(double fraction) { monitor_.report(fraction); }

    // For the library's callbacks, which no exception may leave. Returns false if `work` threw, and the callback
    // should then ask the library to stop; the next check() throws the exception again.
    bool guard(const std::function<void()> &work) noexcept;

    // For a task that can resume: see overseer.hpp.
    TaskState &state() { return state_; }
    void resume();
    bool wants_break() const { return overseer_ != nullptr && overseer_->wants_break(); }
    void take_break();

    const std::string &fallback_reason() const { return fallback_reason_; }

private:
    void stream(const std::vector<const Input *> &inputs, std::int64_t row_length,
                const std::function<void(const Chunks &, double)> &use);

    jetsum_context *context_;
    Overseer *overseer_;
    TaskState state_;
    std::string job_file_;
    Monitor &monitor_;
    std::uint64_t spare_bytes_;
    std::exception_ptr held_exception_;
    std::string fallback_reason_;
};

} // namespace jetsum
