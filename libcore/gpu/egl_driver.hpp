// The driver's calls for EGLImages, which CUDA 6.5 lacks. They are spelt out as those of driver.hpp are.
#pragma once

#include "libcore/gpu/driver.hpp"

namespace jetsum::cuda {

using GraphicsResource = struct GraphicsResourceHandle *;

enum ArrayFormat : int {
    format_u8 = 0x01,
    format_u16 = 0x02,
    format_u32 = 0x03,
    format_i8 = 0x08,
    format_i16 = 0x09,
    format_i32 = 0x0a,
    format_f16 = 0x10,
    format_f32 = 0x20,
};

// CUeglFrame. The sizes are the first plane's.
struct EglFrame {
    void *planes[3]; // device addresses if it is pitch-linear, and otherwise CUarrays
    unsigned width;
    unsigned height;
    unsigned depth;
    unsigned pitch;
    unsigned plane_count;
    unsigned channels;
    int is_pitch_linear;
    int color_format;
    ArrayFormat format;
};

// CUDA_ARRAY3D_DESCRIPTOR
struct ArrayDescriptor {
    std::size_t width;
    std::size_t height;
    std::size_t depth;
    ArrayFormat format;
    unsigned channels;
    unsigned flags;
};

// CUDA_MEMCPY2D
struct Copy2d {
    enum MemoryType : int { on_device = 2, in_array = 3 };

    struct End {
        std::size_t first_byte;
        std::size_t first_row;
        MemoryType type;
        void *host;
        Pointer device;
        void *array;
        std::size_t pitch;
    };

    End from;
    End to;
    std::size_t row_bytes;
    std::size_t rows;
};

struct EglApi {
    // cuGraphicsEGLRegisterImage, cuGraphicsResourceGetMappedEglFrame, cuGraphicsUnregisterResource
    Result (*register_image)(GraphicsResource *resource, void *image, unsigned flags);
    Result (*mapped_frame)(EglFrame *frame, GraphicsResource resource, unsigned index, unsigned level);
    Result (*unregister)(GraphicsResource resource);
    Result (*describe_array)(ArrayDescriptor *descriptor, void *array); // cuArray3DGetDescriptor_v2
    Result (*copy_2d)(const Copy2d *copy, Stream stream);               // cuMemcpy2DAsync_v2
};

// Once start() has succeeded. Those that the driver lacks are null.
const EglApi &egl_api();

} // namespace jetsum::cuda
