// The EGLImages that are registered with one GPU. Only the application's thread uses them.
#pragma once

#include "jetsum/egl.h"
#include "libcore/gpu/handles.hpp"

#include <map>

namespace jetsum {

class EglImages {
public:
    explicit EglImages(cuda::Context context);
    ~EglImages();

    // Registers the image if it is new. A block-linear one is copied on `stream`, which is waited for.
    jetsum_egl_frame import(void *image, const jetsum_egl_options &options, cuda::Stream stream, jetsum_timing &timing);

    // Null means all.
    void release(void *image);

private:
    class Registered;

    cuda::Context context_;
    std::map<void *, std::unique_ptr<Registered>> registered_;
};

} // namespace jetsum
