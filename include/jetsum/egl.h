/* Frames in NVIDIA's own memory: from a camera through the ISP (Argus, nvarguscamerasrc), or from a decoder.
 *
 * They come as EGLImages, which only the GPU can read. jetsum_egl_import() gives a view of each plane, to pass
 * to kernels as an input. Neither this header nor the library needs EGL itself.
 *
 * For each frame: import its image, make the calls, wait for them, and only then hand the frame back to its
 * producer. A producer uses the same few images in turn, and each is registered with CUDA only once. So keep
 * them alive, and call jetsum_egl_release() BEFORE destroying or unmapping one: a new image may get the same
 * handle, and would be taken for the old.
 */
#ifndef JETSUM_EGL_H
#define JETSUM_EGL_H

#include "array.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { JETSUM_EGL_MAX_PLANES = 3, JETSUM_EGL_MAX_IMAGES = 256 };

typedef struct jetsum_egl_options {
    size_t struct_size;
    /* Bytes from row to row in each plane of a pitch-linear image, as in NvBufSurfacePlaneParams; 0 if not
     * known. CUDA tells only the first plane's. That serves NV12 too, but the U and V of I420 need these. */
    int64_t pitches[JETSUM_EGL_MAX_PLANES];
} jetsum_egl_options;

typedef struct jetsum_egl_frame {
    size_t struct_size;
    /* At JETSUM_LOCATION_CUDA: height x width, or height x width x channels where there are several. RGBA has
     * one plane of 4 channels, and YUYV one of 2; NV12 has luma, and then a plane of 2 at half the size. */
    jetsum_array planes[JETSUM_EGL_MAX_PLANES];
    int32_t plane_count;   /* only 1 if the others' pitches or sizes are not known */
    int32_t color_format;  /* the driver's CUeglColorFormat */
    uint64_t bytes_copied; /* 0 for a pitch-linear image */
} jetsum_egl_frame;

/* `egl_image` is an EGLImage or EGLImageKHR whose producer has finished writing it. A pitch-linear image is
 * used in place. A block-linear one is copied on the device before this returns, which the total timing counts
 * in bytes_to_device and transfer_ms. The views are valid until the image is released.
 *
 * A context and its streams share their images, up to JETSUM_EGL_MAX_IMAGES. Fails with JETSUM_ERROR_NO_GPU if
 * the GPU is not usable or its driver cannot import EGLImages, as a TK1's cannot. */
jetsum_status jetsum_egl_import(jetsum_context *context, void *egl_image, const jetsum_egl_options *options,
                                jetsum_egl_frame *frame);

/* Forgets an image, or all of them if `egl_image` is NULL; one that was never imported is no error. On a
 * stream, it first waits for the queued calls. Calls on other streams must be done with the image. Images that
 * are left are released when the context and all that was made from it are gone. */
jetsum_status jetsum_egl_release(jetsum_context *context, void *egl_image);

#ifdef __cplusplus
}
#endif

#endif
