// The entry points of jetsum/scratch.h.
#include "jetsum/scratch.h"

#include "libcore/base/sized_struct.hpp"
#include "libcore/call/context.hpp"

using namespace jetsum;

jetsum_status jetsum_sizer_create(jetsum_context *context, jetsum_sizer **sizer) {
    return guarded([&] {
        required(sizer, "sizer") = nullptr;
        auto made = std::make_unique<jetsum_context>();
        made->platform = required(context, "context").platform;
        made->backend = JETSUM_BACKEND_CPU; // which keeps buffers and warming up away from the driver
        made->sizer.emplace(u64(made->platform->threads().size()), made->platform->staging_bytes());
        *sizer = made.release();
    });
}

jetsum_status jetsum_get_scratch_size(jetsum_sizer *sizer, jetsum_scratch_size *size) {
    return guarded([&] {
        const Sizer *measured = sizer_of(sizer);
        if (measured == nullptr) {
            refuse("this context did not come from jetsum_sizer_create()");
        }
        write_struct(size, {0, measured->total().cpu, measured->total().gpu}, "size");
    });
}

void jetsum_sizer_destroy(jetsum_sizer *sizer) {
    delete sizer;
}
