// EGLImages. A pitch-linear plane is device memory for as long as its image is registered. A block-linear one is an
// array, which only a copy can read.
#include "tests/simulator/egl.hpp"

#include "kernels/common/portable.hpp"
#include "tests/simulator/driver/board.hpp"
#include "tests/simulator/driver/handles.hpp"
#include "tests/simulator/driver/memory.hpp"

#include <cstring>
#include <utility>
#include <vector>

#define JETSUM_SIMULATOR_CALL extern "C" __attribute__((visibility("default")))

namespace jetsum::simulator {

JETSUM_DRIVER_CALL cuMemAlloc_v2(cuda::Pointer *pointer, std::size_t bytes);
JETSUM_DRIVER_CALL cuMemFree_v2(cuda::Pointer pointer);

namespace {

struct Surface {
    cuda::ArrayDescriptor shape;
    std::size_t row_bytes;
    std::vector<unsigned char> pixels; // packed
    cuda::Pointer mapped = 0;

    std::size_t pitch() const { return round_up(row_bytes, std::size_t(egl_pitch_multiple)); }
    std::size_t extent(std::size_t row_pitch) const { return (shape.height - 1) * row_pitch + row_bytes; }

    void copy_to(cuda::Pointer device, std::size_t row_pitch) const {
        open_to_gpu(*find_allocation(device));
        for (std::size_t row = 0; row < shape.height; ++row) {
            std::memcpy(reinterpret_cast<void *>(device + row * row_pitch), &pixels[row * row_bytes], row_bytes);
        }
    }

    void show_to_kernels() const {
        if (mapped != 0) {
            copy_to(mapped, pitch());
            protect_from_cpu();
        }
    }
};

struct Image {
    EglLayout layout;
    std::vector<Surface> surfaces;
    bool is_registered = false;
    unsigned registrations = 0;
};

struct Resource {
    std::shared_ptr<Image> image;
};

using Images = Handles<void *, Image>;
using Resources = Handles<cuda::GraphicsResource, Resource>;

const Surface &find_array(const void *array) {
    for (const auto &entry : Resources::all()) {
        for (const Surface &surface : entry.second->image->surfaces) {
            if (&surface == array && surface.mapped == 0) {
                return surface;
            }
        }
    }
    broken_rule("an array was used that is in no registered block-linear image");
}

cuda::Result register_image(cuda::GraphicsResource *resource, void *handle, unsigned /*flags*/) {
    std::shared_ptr<Image> image;
    {
        const Call call;
        if (call.failure() || !board().integrated) {
            return call.failure() ? call.failure() : cuda::not_supported;
        }
        if (Images::all().count(handle) == 0) {
            return cuda::invalid_handle;
        }
        image = Images::get(handle);
        if (image->is_registered) {
            broken_rule("an EGLImage was registered twice");
        }
    }
    for (Surface &surface : image->surfaces) {
        if (image->layout.is_pitch_linear) {
            if (const cuda::Result failure = cuMemAlloc_v2(&surface.mapped, surface.extent(surface.pitch()))) {
                return failure;
            }
        }
    }
    const Call call;
    for (const Surface &surface : image->surfaces) {
        surface.show_to_kernels();
    }
    image->is_registered = true;
    ++image->registrations;
    *resource = Resources::add(std::make_shared<Resource>(Resource{image}));
    return cuda::success;
}

} // namespace

JETSUM_SIMULATOR_CALL void *jetsum_simulator_egl_create(const EglLayout *layout) {
    const Call call(Call::needs_nothing);
    const auto image = std::make_shared<Image>();
    image->layout = *layout;
    const cuda::ArrayFormat format = layout->format;
    const std::size_t size = format == cuda::format_u8 || format == cuda::format_i8 ? 1
                             : format == cuda::format_u16 || format == cuda::format_i16 || format == cuda::format_f16
                                 ? 2
                                 : 4;
    for (unsigned index = 0; index < layout->plane_count; ++index) {
        const EglPlane &plane = layout->planes[index];
        const std::size_t row_bytes = size * plane.width * plane.channels;
        image->surfaces.push_back({{plane.width, plane.height, 0, format, plane.channels, 0},
                                   row_bytes,
                                   std::vector<unsigned char>(row_bytes * plane.height)});
    }
    return Images::add(image);
}

JETSUM_SIMULATOR_CALL void jetsum_simulator_egl_destroy(void *handle) {
    const Call call(Call::needs_nothing);
    if (Images::get(handle)->is_registered) {
        broken_rule("an EGLImage was destroyed while it was registered");
    }
    Images::remove(handle);
}

JETSUM_SIMULATOR_CALL void jetsum_simulator_egl_fill(void *handle, unsigned plane, const void *pixels) {
    const Call call(Call::needs_nothing);
    Surface &surface = Images::get(handle)->surfaces.at(plane);
    std::memcpy(surface.pixels.data(), pixels, surface.pixels.size());
    surface.show_to_kernels();
}

JETSUM_SIMULATOR_CALL unsigned jetsum_simulator_egl_registrations(void *handle) {
    const Call call(Call::needs_nothing);
    return Images::get(handle)->registrations;
}

// An indirect function, so that dlsym() finds nothing on the TK1.
extern "C" decltype(&register_image) resolve_register_image() {
    return board().driver_version >= 7000 ? register_image : nullptr;
}
JETSUM_DRIVER_CALL cuGraphicsEGLRegisterImage(cuda::GraphicsResource *resource, void *image, unsigned flags)
    __attribute__((ifunc("resolve_register_image")));

JETSUM_DRIVER_CALL cuGraphicsResourceGetMappedEglFrame(cuda::EglFrame *frame, cuda::GraphicsResource resource,
                                                       unsigned /*index*/, unsigned /*level*/) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    Image &image = *Resources::get(resource)->image;
    const EglLayout &layout = image.layout;
    const EglPlane &first = layout.planes[0];
    const unsigned pitch = layout.is_pitch_linear ? unsigned(image.surfaces[0].pitch()) : 0;
    *frame = {{},
              first.width,
              first.height,
              1,
              pitch,
              layout.plane_count,
              first.channels,
              layout.is_pitch_linear,
              layout.color_format,
              layout.format};
    for (unsigned index = 0; index < layout.plane_count; ++index) {
        Surface &surface = image.surfaces[index];
        frame->planes[index] = layout.is_pitch_linear ? reinterpret_cast<void *>(surface.mapped) : &surface;
    }
    return cuda::success;
}

// Unlike a free, this is not promised to wait for the GPU.
JETSUM_DRIVER_CALL cuGraphicsUnregisterResource(cuda::GraphicsResource resource) {
    std::shared_ptr<Image> image;
    {
        const Call call;
        if (call.failure()) {
            return call.failure();
        }
        if (gpu_is_busy()) {
            broken_rule("an EGLImage was unregistered while work that may read it was unfinished");
        }
        image = Resources::get(resource)->image;
        image->is_registered = false;
        Resources::remove(resource);
    }
    for (Surface &surface : image->surfaces) {
        if (surface.mapped != 0) {
            cuMemFree_v2(std::exchange(surface.mapped, 0));
        }
    }
    return cuda::success;
}

JETSUM_DRIVER_CALL cuArray3DGetDescriptor_v2(cuda::ArrayDescriptor *descriptor, void *array) {
    const Call call;
    if (!call.failure()) {
        *descriptor = find_array(array).shape;
    }
    return call.failure();
}

JETSUM_DRIVER_CALL cuMemcpy2DAsync_v2(const cuda::Copy2d *copy, cuda::Stream stream) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    if (copy->from.type != cuda::Copy2d::in_array || copy->to.type != cuda::Copy2d::on_device) {
        broken_rule("a 2-D copy is simulated only from an array to device memory");
    }
    const Surface &surface = find_array(copy->from.array);
    const cuda::Copy2d::End to = copy->to;
    const Allocation *allocation = find_allocation(to.device);
    if (copy->row_bytes != surface.row_bytes || copy->rows != surface.shape.height || to.pitch < copy->row_bytes ||
        allocation == nullptr || surface.extent(to.pitch) > allocation->end - to.device) {
        return refuse(cuda::invalid_value, "a 2-D copy is not of a whole array into one allocation");
    }
    totals.bytes_on_device += surface.pixels.size();
    enqueue(*find_stream(stream), [&surface, to] { surface.copy_to(to.device, to.pitch); });
    return cuda::success;
}

} // namespace jetsum::simulator
