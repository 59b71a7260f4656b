#include "libcore/call/context.hpp"

namespace jetsum {

const std::shared_ptr<Gpu> &Platform::gpu(jetsum_timing &timing) {
    const std::lock_guard<std::mutex> lock(gpu_mutex_);
    if (gpu_problem_) {
        throw Error(*gpu_problem_);
    }
    if (!gpu_) {
        const Stopwatch stopwatch;
        try {
            gpu_ = std::make_shared<Gpu>(options_.device, options_.memory);
        } catch (const Error &error) {
            // Memory may come free; the other causes will not mend themselves.
            if (error.status != JETSUM_ERROR_OUT_OF_MEMORY) {
                gpu_problem_ = error;
            }
            throw;
        }
        timing.compile_ms += stopwatch.elapsed_ms();
    }
    cuda::require_healthy();
    return gpu_;
}

std::unique_ptr<jetsum_context> sibling_of(const jetsum_context *context) {
    auto sibling = std::make_unique<jetsum_context>();
    sibling->platform = required(context, "context").platform;
    sibling->backend = context->backend;
    return sibling;
}

const std::shared_ptr<Gpu> &started_gpu(jetsum_context &context) {
    jetsum_timing timing = {};
    const std::shared_ptr<Gpu> &gpu = context.platform->gpu(timing);
    timing.total_ms = timing.compile_ms;
    context.log->record_extra(timing);
    return gpu;
}

std::shared_ptr<Gpu> gpu_if_wanted(jetsum_context &context) {
    try {
        return context.backend == JETSUM_BACKEND_CPU ? nullptr : started_gpu(context);
    } catch (const Error &) {
        if (context.backend == JETSUM_BACKEND_GPU) {
            throw;
        }
        return nullptr;
    }
}

} // namespace jetsum
