// The entry points of jetsum/egl.h.
#include "jetsum/egl.h"

#include "libcore/base/sized_struct.hpp"
#include "libcore/call/context.hpp"

using namespace jetsum;

jetsum_status jetsum_egl_import(jetsum_context *context, void *egl_image, const jetsum_egl_options *options,
                                jetsum_egl_frame *frame) {
    return guarded([&] {
        const jetsum_egl_options settings = read_options(options);
        checked_struct_size(required(frame, "frame"), "frame");
        if (egl_image == nullptr) {
            refuse("egl_image is NULL, which is EGL_NO_IMAGE");
        }
        if (required(context, "context").backend == JETSUM_BACKEND_CPU) {
            refuse("only the GPU can read an EGLImage, but the back end is set to the CPU");
        }
        Gpu &gpu = *started_gpu(*context);
        const Stopwatch stopwatch;
        jetsum_timing timing = {};
        write_struct(frame, gpu.egl_images().import(egl_image, settings, gpu.side_stream(), timing), "frame");
        timing.total_ms = stopwatch.elapsed_ms();
        context->log->record_extra(timing);
    });
}

jetsum_status jetsum_egl_release(jetsum_context *context, void *egl_image) {
    return guarded([&] {
        if (const std::shared_ptr<Gpu> gpu = required(context, "context").platform->gpu_if_started()) {
            if (context->queue) {
                context->queue->drain();
            } else if (context->applications_stream && cuda::is_healthy()) {
                const CurrentContext current(gpu->context());
                cuda::api().stream_wait(*context->applications_stream); // a failure is the next wait's to report
            }
            gpu->egl_images().release(egl_image);
        }
    });
}
