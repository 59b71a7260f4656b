// The entry points of jetsum/core.h.
#include "kernels/common/simd.hpp"
#include "libcore/base/dtype.hpp"
#include "libcore/base/sized_struct.hpp"
#include "libcore/call/context.hpp"
#include "libcore/table/warm_up.hpp"

#include <cstdio>

using namespace jetsum;

namespace {

constexpr int max_threads = 1024;
constexpr u64 default_staging_bytes = 8 << 20;
constexpr u64 min_staging_bytes = 64 << 10;
constexpr u64 max_staging_bytes = 1 << 30;

jetsum_context_options with_defaults(jetsum_context_options options) {
    if (options.memory < JETSUM_MEMORY_AUTO || options.memory > JETSUM_MEMORY_MANAGED) {
        refuse("unknown memory mode %d", options.memory);
    }
    if (options.device < 0) {
        refuse("device is %d: it cannot be negative", options.device);
    }
    if (options.threads < 0 || options.threads > max_threads) {
        refuse("threads is %d: it must be from 0 to %d", options.threads, max_threads);
    }
    options.memory = options.memory == JETSUM_MEMORY_AUTO ? memory_mode_from_environment() : options.memory;
    options.threads = options.threads == 0 ? usable_cpus() : options.threads;
    options.staging_bytes = options.staging_bytes == 0 ? default_staging_bytes : options.staging_bytes;
    if (options.staging_bytes < min_staging_bytes || options.staging_bytes > max_staging_bytes) {
        refuse("staging_bytes is %llu: it must be from 64 KiB to 1 GiB", u64(options.staging_bytes));
    }
    return options;
}

void set_backend(jetsum_context &context, jetsum_backend backend) {
    if (backend < JETSUM_BACKEND_AUTO || backend > JETSUM_BACKEND_GPU) {
        refuse("unknown back end %d", backend);
    }
    if (context.applications_stream && backend != JETSUM_BACKEND_GPU) {
        refuse("a stream over a CUDA stream always runs on the GPU");
    }
    if (backend == JETSUM_BACKEND_GPU) {
        started_gpu(context);
    }
    context.backend = backend;
}

void describe_gpu(jetsum_context &context, jetsum_device_info &info) {
    if (context.backend == JETSUM_BACKEND_CPU) {
        fail(JETSUM_ERROR_NO_GPU, "the back end is set to the CPU");
    }
    const Gpu &gpu = *started_gpu(context);
    const GpuProperties &properties = gpu.properties();
    copy_text(info.gpu_name, properties.name);
    std::snprintf(info.ptx_target, sizeof info.ptx_target, "sm_%d", gpu.ptx_target());
    info.compute_capability = properties.compute_capability;
    info.driver_version = properties.driver_version;
    info.multiprocessors = i32(properties.multiprocessors);
    info.integrated = properties.integrated ? 1 : 0;
    info.memory = gpu.policy().mode;
    info.memory_bytes = properties.memory_bytes;
    info.warp_size = properties.warp_size;
    info.registers_per_block = properties.registers_per_block;
    info.registers_per_multiprocessor = properties.registers_per_multiprocessor;
    info.shared_bytes_per_block = properties.shared_bytes_per_block;
    info.shared_bytes_per_multiprocessor = properties.shared_bytes_per_multiprocessor;
    info.memory_clock_khz = properties.memory_clock_khz;
    info.memory_bus_bits = properties.memory_bus_bits;
}

// A stream's calls may have finished without its having looked.
TimingLog &current_log(jetsum_context *context) {
    if (required(context, "context").queue) {
        context->queue->catch_up();
    }
    return *context->log;
}

} // namespace

const char *jetsum_version(void) {
    return JETSUM_VERSION;
}

jetsum_status jetsum_context_create(const jetsum_context_options *options, jetsum_context **context) {
    return guarded([&] {
        required(context, "context") = nullptr;
        const jetsum_context_options settings = with_defaults(read_options(options));
        auto made = std::make_unique<jetsum_context>();
        made->platform = std::make_shared<Platform>(settings);
        set_backend(*made, settings.backend);
        *context = made.release();
    });
}

void jetsum_context_destroy(jetsum_context *context) {
    delete context;
}

jetsum_status jetsum_context_set_backend(jetsum_context *context, jetsum_backend backend) {
    return guarded([&] { set_backend(required(context, "context"), backend); });
}

jetsum_status jetsum_context_release_scratch(jetsum_context *context) {
    return guarded([&] {
        if (required(context, "context").queue) {
            context->queue->drain();
        }
        context->host_scratch = {};
        context->gpu_workspace.reset();
    });
}

jetsum_status jetsum_get_device_info(jetsum_context *context, jetsum_device_info *info) {
    return guarded([&] {
        jetsum_device_info found = {};
        copy_text(found.cpu_simd, simd_name());
        found.cpu_threads = required(context, "context").platform->threads().size();
        try {
            describe_gpu(*context, found);
        } catch (const Error &error) {
            found.gpu_status = error.status;
            copy_text(found.gpu_problem, error.message);
        }
        write_struct(info, found, "info");
    });
}

jetsum_status jetsum_warm_up(jetsum_context *context, const char *kernel, int32_t dtype) {
    return guarded([&] {
        const std::vector<const KernelRow *> rows = rows_called(kernel);
        if (dtype != 0) {
            require_dtype(dtype, "the kernel");
        }
        if (const std::shared_ptr<Gpu> gpu = gpu_if_wanted(required(context, "context"))) {
            jetsum_timing timing = {};
            warm_up(*gpu, rows, dtype, timing);
            timing.total_ms = timing.compile_ms;
            context->log->record_extra(timing);
        }
    });
}

jetsum_status jetsum_get_last_timing(jetsum_context *context, jetsum_timing *timing) {
    return guarded([&] { write_struct(timing, current_log(context).last(), "timing"); });
}

jetsum_status jetsum_get_total_timing(jetsum_context *context, jetsum_timing *timing) {
    return guarded([&] { write_struct(timing, current_log(context).total(), "timing"); });
}

jetsum_status jetsum_reset_total_timing(jetsum_context *context) {
    return guarded([&] { current_log(context).reset_total(); });
}

const char *jetsum_fallback_reason(jetsum_context *context) {
    thread_local Error reason;
    reason = context != nullptr ? current_log(context).fallback_reason() : Error{};
    return reason.message;
}
