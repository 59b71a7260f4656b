#include "libcore/gpu/egl_images.hpp"

#include "libcore/base/timing.hpp"
#include "libcore/gpu/egl_driver.hpp"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <vector>

namespace jetsum {
namespace {

// A copy within the device may refuse a pitch that cuMemAllocPitch would not have chosen.
constexpr i64 copy_pitch_multiple = 512;

struct Plane {
    void *data;
    jetsum_dtype dtype;
    i64 height;
    i64 width;
    i64 channels;
    i64 pitch;

    i64 pixel_bytes() const { return channels * i64(jetsum_dtype_size(dtype)); }
    i64 row_bytes() const { return width * pixel_bytes(); }

    jetsum_array view() const {
        if (channels == 1) {
            return {data, dtype, JETSUM_LOCATION_CUDA, 2, {height, width}, {pitch, pixel_bytes()}};
        }
        const i64 size = pixel_bytes() / channels;
        return {data, dtype, JETSUM_LOCATION_CUDA, 3, {height, width, channels}, {pitch, pixel_bytes(), size}};
    }
};

jetsum_dtype dtype_of(cuda::ArrayFormat format) {
    const std::pair<cuda::ArrayFormat, jetsum_dtype> known[] = {
        {cuda::format_u8, JETSUM_U8},  {cuda::format_u16, JETSUM_U16}, {cuda::format_u32, JETSUM_U32},
        {cuda::format_i8, JETSUM_I8},  {cuda::format_i16, JETSUM_I16}, {cuda::format_i32, JETSUM_I32},
        {cuda::format_f32, JETSUM_F32}};
    for (const auto &row : known) {
        if (row.first == format) {
            return row.second;
        }
    }
    refuse("the EGLImage's pixels have CUDA's array format %#x, for which jetsum has no type", unsigned(format));
}

// By their numbers in CUeglColorFormat.
bool is_among(int format, std::initializer_list<int> formats) {
    return std::find(formats.begin(), formats.end(), format) != formats.end();
}

// YUYV and its kin.
bool is_packed_422(int format) {
    return is_among(format, {0x0c, 0x0d, 0x1a, 0x1b, 0x1c, 0x1d, 0x68, 0x69, 0x72, 0x73, 0x74});
}

struct Subsampling {
    i64 across;
    i64 down;
};

// In each list, the planar formats come before the semi-planar.
std::optional<Subsampling> chroma_subsampling(int format) {
    if (is_among(format, {0x00, 0x23, 0x29, 0x43, 0x55, 0x56, 0x59, 0x5a, 0x01, 0x15, 0x17, 0x19,
                          0x26, 0x2c, 0x53, 0x54, 0x57, 0x58, 0x5b, 0x5c, 0x6a, 0x6b, 0x6e, 0x6f})) {
        return Subsampling{2, 2};
    }
    if (is_among(format, {0x02, 0x22, 0x28, 0x42, 0x03, 0x14, 0x25, 0x2b, 0x5d, 0x5e, 0x5f})) {
        return Subsampling{2, 1};
    }
    if (is_among(format, {0x0a, 0x21, 0x27, 0x41, 0x0b, 0x13, 0x16, 0x18, 0x24, 0x2a, 0x6c, 0x6d, 0x70, 0x71})) {
        return Subsampling{1, 1};
    }
    return std::nullopt;
}

// The driver describes only the first. Each plane's pitch is rounded up on its own, so another's follows from the
// first's only where their rows are equally long.
std::vector<Plane> pitch_linear_planes(const cuda::EglFrame &frame, const jetsum_egl_options &options) {
    const Plane first = {frame.planes[0], dtype_of(frame.format), frame.height,
                         frame.width,     frame.channels,         frame.pitch};
    if (options.pitches[0] != 0 && options.pitches[0] != first.pitch) {
        refuse("pitches[0] is %lld, but the driver says %lld", i64(options.pitches[0]), first.pitch);
    }
    std::vector<Plane> planes = {first};
    const std::optional<Subsampling> subsampling = chroma_subsampling(frame.color_format);
    for (unsigned index = 1; subsampling && index < frame.plane_count; ++index) {
        Plane chroma = {frame.planes[index],
                        first.dtype,
                        first.height / subsampling->down,
                        first.width / subsampling->across,
                        frame.plane_count == 2 ? 2 : 1,
                        options.pitches[index]};
        if (chroma.pitch == 0 && chroma.row_bytes() != first.row_bytes()) {
            return {first};
        }
        chroma.pitch = chroma.pitch == 0 ? first.pitch : chroma.pitch;
        if (chroma.pitch < chroma.row_bytes()) {
            refuse("pitches[%u] is %lld, but that plane's rows have %lld bytes", index, chroma.pitch,
                   chroma.row_bytes());
        }
        planes.push_back(chroma);
    }
    return planes;
}

struct UnregisterImage {
    void operator()(cuda::GraphicsResource resource) const {
        if (cuda::is_healthy()) {
            cuda::egl_api().unregister(resource);
        }
    }
};
using Resource = std::unique_ptr<cuda::GraphicsResourceHandle, UnregisterImage>;

Resource register_image(void *image) {
    const cuda::EglApi &api = cuda::egl_api();
    cuda::GraphicsResource resource = nullptr;
    const bool has_calls =
        api.register_image && api.mapped_frame && api.unregister && api.describe_array && api.copy_2d;
    const cuda::Result result = has_calls ? api.register_image(&resource, image, 0) : cuda::not_supported;
    if (result == cuda::not_supported) {
        fail(JETSUM_ERROR_NO_GPU, "this CUDA driver cannot import an EGLImage: that takes a Jetson later than the TK1");
    }
    if (result == cuda::invalid_value || result == cuda::invalid_handle || result == cuda::unknown) {
        refuse("the driver refuses the EGLImage (CUDA error %d): it may have been destroyed, or not be NVIDIA's",
               result);
    }
    cuda::check(result, "register an EGLImage");
    return Resource(resource);
}

} // namespace

class EglImages::Registered {
public:
    explicit Registered(void *image) : resource_(register_image(image)) {
        cuda::check(cuda::egl_api().mapped_frame(&frame_, resource_.get(), 0, 0), "map an EGLImage");
        if (frame_.plane_count < 1 || frame_.plane_count > JETSUM_EGL_MAX_PLANES) {
            refuse("the EGLImage has %u planes", frame_.plane_count);
        }
        for (unsigned index = 0; frame_.is_pitch_linear == 0 && index < frame_.plane_count; ++index) {
            cuda::ArrayDescriptor array = {};
            cuda::check(cuda::egl_api().describe_array(&array, frame_.planes[index]), "describe an EGLImage's plane");
            Plane plane = {nullptr, dtype_of(array.format), i64(array.height), i64(array.width), array.channels, 0};
            plane.pitch = round_up(plane.row_bytes(), copy_pitch_multiple);
            plane.data = blocks_.emplace_back(size_t(plane.pitch * plane.height)).device();
            copies_.push_back(plane);
        }
    }

    jetsum_egl_frame views(const jetsum_egl_options &options) const {
        const std::vector<Plane> planes = frame_.is_pitch_linear != 0 ? pitch_linear_planes(frame_, options) : copies_;
        if (is_packed_422(frame_.color_format) && planes[0].channels != 2) {
            refuse("the driver gives this 4:2:2 EGLImage %lld channels, so its width is in doubt: ask for NV12",
                   planes[0].channels);
        }
        jetsum_egl_frame frame = {};
        frame.color_format = frame_.color_format;
        for (const Plane &plane : planes) {
            frame.planes[frame.plane_count++] = plane.view();
        }
        return frame;
    }

    // Returns the bytes that it copied.
    u64 copy_if_block_linear(cuda::Stream stream, jetsum_timing &timing) const {
        const Stopwatch stopwatch;
        u64 bytes = 0;
        for (size_t index = 0; index < copies_.size(); ++index) {
            const Plane &plane = copies_[index];
            cuda::Copy2d copy = {};
            copy.from.type = cuda::Copy2d::in_array;
            copy.from.array = frame_.planes[index];
            copy.to.type = cuda::Copy2d::on_device;
            copy.to.device = address_of(plane.data);
            copy.to.pitch = size_t(plane.pitch);
            copy.row_bytes = size_t(plane.row_bytes());
            copy.rows = size_t(plane.height);
            cuda::check(cuda::egl_api().copy_2d(&copy, stream), "copy a block-linear frame");
            bytes += u64(plane.row_bytes() * plane.height);
        }
        if (bytes > 0) {
            cuda::check(cuda::api().stream_wait(stream), "wait for the GPU");
            timing.bytes_to_device += bytes;
            timing.transfer_ms += stopwatch.elapsed_ms();
        }
        return bytes;
    }

private:
    Resource resource_;
    cuda::EglFrame frame_ = {};
    std::vector<DeviceBlock> blocks_;
    std::vector<Plane> copies_; // in those blocks, of a block-linear image
};

EglImages::EglImages(cuda::Context context) : context_(context) {}

EglImages::~EglImages() {
    release(nullptr);
}

jetsum_egl_frame EglImages::import(void *image, const jetsum_egl_options &options, cuda::Stream stream,
                                   jetsum_timing &timing) {
    const CurrentContext current(context_);
    const auto known = registered_.find(image);
    if (known == registered_.end() && registered_.size() == JETSUM_EGL_MAX_IMAGES) {
        refuse("%d EGLImages are imported already: call jetsum_egl_release() before destroying one",
               JETSUM_EGL_MAX_IMAGES);
    }
    // A new image is kept only if its import succeeds, since nobody would think of releasing one that failed.
    std::unique_ptr<Registered> fresh = known == registered_.end() ? std::make_unique<Registered>(image) : nullptr;
    const Registered &registered = fresh ? *fresh : *known->second;
    jetsum_egl_frame frame = registered.views(options);
    frame.bytes_copied = registered.copy_if_block_linear(stream, timing);
    if (fresh) {
        registered_[image] = std::move(fresh);
    }
    return frame;
}

void EglImages::release(void *image) {
    const CurrentContext current(context_);
    if (image == nullptr) {
        registered_.clear();
    } else {
        registered_.erase(image);
    }
}

} // namespace jetsum
