/* Frames from a GStreamer pipeline that ends in an appsink: prints each one's mean brightness and sharpness.
 *
 *     cc gstreamer.c $(pkg-config --cflags --libs jetsum gstreamer-app-1.0 gstreamer-video-1.0) -o gstreamer
 *     ./gstreamer 'videotestsrc num-buffers=5 ! video/x-raw,format=NV12'
 *     ./gstreamer 'v4l2src ! video/x-raw,format=YUY2'
 *
 * For a camera behind the ISP, on JetPack 5 or later, add -DWITH_NVMM -I/usr/src/jetson_multimedia_api/include
 * -L/usr/lib/aarch64-linux-gnu/tegra -lnvbufsurface. That branch has NOT YET BEEN RUN ON A BOARD.
 *
 *     ./gstreamer 'nvarguscamerasrc ! nvvidconv bl-output=false ! video/x-raw(memory:NVMM),format=NV12'
 */
#include <jetsum.h>

#include <gst/app/gstappsink.h>
#include <gst/video/video.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_NVMM
#include <nvbufsurface.h>
#endif

typedef struct {
    jetsum_context *context;
    jetsum_stream *stream;
    jetsum_buffer *edges;
    GPtrArray *surfaces; /* the NVMM surfaces that have been given an EGLImage */
} Analyser;

static void stop(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static void check(jetsum_status status) {
    if (status != JETSUM_OK) {
        stop(jetsum_last_error());
    }
}

/* Returns only when the GPU is done with the frame, which may then go back to its producer. */
static void analyse(Analyser *analyser, const jetsum_array *luma) {
    const uint64_t bytes = sizeof(float) * (uint64_t)(luma->shape[0] * luma->shape[1]);
    if (jetsum_buffer_size(analyser->edges) < bytes) {
        jetsum_buffer_destroy(analyser->edges);
        check(jetsum_buffer_create(analyser->context, bytes, &analyser->edges));
    }
    const jetsum_array edges =
        jetsum_matrix(jetsum_buffer_data(analyser->edges), JETSUM_F32, luma->shape[0], luma->shape[1], 0);
    jetsum_number brightness;
    jetsum_number sharpness;
    check(jetsum_reduce(analyser->stream, JETSUM_REDUCE_MEAN, luma, NULL, &brightness));
    check(jetsum_sobel(analyser->stream, luma, &edges));
    check(jetsum_reduce(analyser->stream, JETSUM_REDUCE_MEAN, &edges, NULL, &sharpness));
    check(jetsum_stream_wait(analyser->stream));

    jetsum_timing timing = {.struct_size = sizeof timing};
    check(jetsum_get_total_timing(analyser->stream, &timing));
    check(jetsum_reset_total_timing(analyser->stream));
    printf("brightness %.4f, sharpness %.4f, %llu bytes copied\n", brightness.value, sharpness.value,
           (unsigned long long)timing.bytes_to_device);
}

/* GStreamer knows where luma lies in each format: a plane of its own in NV12, and every second byte in YUY2. */
static void take_from_ordinary_memory(Analyser *analyser, GstBuffer *buffer, GstCaps *caps) {
    GstVideoInfo info;
    GstVideoFrame frame;
    if (!gst_video_info_from_caps(&info, caps) || !gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ)) {
        stop("cannot read the frame");
    }
    const int64_t step = GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, 0);
    const jetsum_array bytes =
        jetsum_frame(GST_VIDEO_FRAME_COMP_DATA(&frame, 0), GST_VIDEO_FRAME_HEIGHT(&frame),
                     GST_VIDEO_FRAME_WIDTH(&frame) * step, 1, GST_VIDEO_FRAME_COMP_STRIDE(&frame, 0));
    const jetsum_array luma = jetsum_slice(bytes, 1, 0, JETSUM_END, step);
    analyse(analyser, &luma);
    gst_video_frame_unmap(&frame);
}

#ifdef WITH_NVMM
/* Not yet run on a board. A surface keeps its EGLImage until the end, so that CUDA registers it only once. */
static void take_from_nvmm(Analyser *analyser, GstBuffer *buffer) {
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ)) {
        stop("cannot read the frame");
    }
    NvBufSurface *surface = (NvBufSurface *)map.data;
    if (surface->surfaceList[0].mappedAddr.eglImage == NULL) {
        if (NvBufSurfaceMapEglImage(surface, 0) != 0) {
            stop("cannot make an EGLImage of the frame");
        }
        g_ptr_array_add(analyser->surfaces, surface);
    }
    jetsum_egl_frame frame = {.struct_size = sizeof frame};
    check(jetsum_egl_import(analyser->stream, surface->surfaceList[0].mappedAddr.eglImage, NULL, &frame));
    analyse(analyser, &frame.planes[0]);
    gst_buffer_unmap(buffer, &map);
}

/* Before the pipeline frees its surfaces: at the end, and before any change of size or format. */
static void release_nvmm(Analyser *analyser) {
    check(jetsum_egl_release(analyser->stream, NULL));
    for (guint index = 0; index < analyser->surfaces->len; ++index) {
        NvBufSurfaceUnMapEglImage(g_ptr_array_index(analyser->surfaces, index), 0);
    }
}
#define NVMM_CAPS "; video/x-raw(memory:NVMM),format=NV12"
#else
#define NVMM_CAPS ""
#endif

static void take(Analyser *analyser, GstSample *sample) {
    GstCaps *caps = gst_sample_get_caps(sample);
#ifdef WITH_NVMM
    if (gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:NVMM")) {
        take_from_nvmm(analyser, gst_sample_get_buffer(sample));
        return;
    }
#endif
    take_from_ordinary_memory(analyser, gst_sample_get_buffer(sample), caps);
}

static void stop_if_failed(GstElement *pipeline) {
    GstBus *bus = gst_element_get_bus(pipeline);
    GstMessage *message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    gst_object_unref(bus);
    if (message != NULL) {
        GError *error = NULL;
        gst_message_parse_error(message, &error, NULL);
        stop(error->message);
    }
}

int main(int argc, char **argv) {
    gst_init(&argc, &argv);
    if (argc != 2) {
        stop("usage: gstreamer 'SOURCE ! CAPS'");
    }
    gchar *description = g_strdup_printf("%s ! appsink name=frames sync=false max-buffers=2 "
                                         "caps=\"video/x-raw,format={NV12,I420,YUY2,UYVY,GRAY8}" NVMM_CAPS "\"",
                                         argv[1]);
    GError *error = NULL;
    GstElement *pipeline = gst_parse_launch(description, &error);
    g_free(description);
    if (error != NULL) {
        stop(error->message);
    }
    GstAppSink *sink = GST_APP_SINK(gst_bin_get_by_name(GST_BIN(pipeline), "frames"));

    Analyser analyser = {.surfaces = g_ptr_array_new()};
    check(jetsum_context_create(NULL, &analyser.context));
    check(jetsum_stream_create(analyser.context, &analyser.stream));

    /* A source that fails sends no end of stream, so the bus is looked at between frames. */
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    do {
        GstSample *sample = gst_app_sink_try_pull_sample(sink, 100 * GST_MSECOND);
        if (sample != NULL) {
            take(&analyser, sample);
            gst_sample_unref(sample);
        }
        stop_if_failed(pipeline);
    } while (!gst_app_sink_is_eos(sink));

#ifdef WITH_NVMM
    release_nvmm(&analyser);
#endif
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(sink);
    gst_object_unref(pipeline);
    g_ptr_array_unref(analyser.surfaces);
    jetsum_buffer_destroy(analyser.edges);
    jetsum_stream_destroy(analyser.stream);
    jetsum_context_destroy(analyser.context);
    return 0;
}
