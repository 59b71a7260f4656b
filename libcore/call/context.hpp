// What stands behind a jetsum_context or jetsum_stream.
#pragma once

#include "libcore/call/call_queue.hpp"
#include "libcore/choice/chooser.hpp"
#include "libcore/choice/code_history.hpp"
#include "libcore/cpu/thread_pool.hpp"
#include "libcore/formula/formula.hpp"
#include "libcore/memory/registry.hpp"

#include <optional>

namespace jetsum {

// What a context shares with its streams, buffers and mirrors. It lives until the last of them is gone.
class Platform {
public:
    // The options have been checked, and their defaults filled in.
    explicit Platform(const jetsum_context_options &options)
        : options_(options), threads_(options.threads), chooser_(options.threads, options.memory) {}

    ThreadPool &threads() { return threads_; }
    Registry &registry() { return registry_; }
    Chooser &chooser() { return chooser_; }
    CodeHistory &code_history() { return code_history_; }
    size_t staging_bytes() const { return size_t(options_.staging_bytes); }

    // Starts the GPU on first use, adding the time that took to `timing`. Throws if it is not usable.
    const std::shared_ptr<Gpu> &gpu(jetsum_timing &timing);

    std::shared_ptr<Gpu> gpu_if_started() {
        const std::lock_guard<std::mutex> lock(gpu_mutex_);
        return gpu_;
    }

private:
    jetsum_context_options options_;
    ThreadPool threads_;
    Registry registry_;
    Chooser chooser_;
    CodeHistory code_history_;
    std::mutex gpu_mutex_;
    std::shared_ptr<Gpu> gpu_;
    std::optional<Error> gpu_problem_;
};

} // namespace jetsum

struct jetsum_context {
    std::shared_ptr<jetsum::Platform> platform;
    jetsum_backend backend = JETSUM_BACKEND_AUTO;
    std::shared_ptr<jetsum::TimingLog> log = std::make_shared<jetsum::TimingLog>();
    std::optional<jetsum::cuda::Stream> applications_stream;
    std::optional<jetsum::Sizer> sizer;
    jetsum::FormulaPool formulas;

    // Only the thread that runs the calls uses these.
    jetsum::Batch batch{*this};
    jetsum::Arena<jetsum::HostBlock> host_scratch;
    std::unique_ptr<jetsum::GpuWorkspace, jetsum::DestroyWorkspace> gpu_workspace;

    // Last, so that its calls finish before the rest is destroyed.
    jetsum::QueueOwner queue;
};

namespace jetsum {

// A new context, with this one's back end, buffers and mirrors.
std::unique_ptr<jetsum_context> sibling_of(const jetsum_context *context);

// For entry points other than kernels. The first throws if the GPU is not usable; the second gives null if
// the context's back end can do without.
const std::shared_ptr<Gpu> &started_gpu(jetsum_context &context);
std::shared_ptr<Gpu> gpu_if_wanted(jetsum_context &context);

} // namespace jetsum
