// Importing EGLImages, on the simulated boards.
#include "tests/simulator/egl.hpp"
#include "tests/support/application_cuda.hpp"
#include "tests/support/random.hpp"
#include "tests/support/short_calls.hpp"
#include "tests/support/simulated.hpp"

#include <list>
#include <numeric>

using namespace jetsum;
using namespace jetsum::testing;
using simulator::EglImage;
using simulator::EglLayout;

namespace {

// Rows of 518 bytes have a pitch of 768, and their halves one of 512, which is not half of it.
constexpr unsigned width = 518;
constexpr unsigned height = 38;

EglLayout nv12(bool is_pitch_linear) {
    return {is_pitch_linear, 0x01, cuda::format_u8, 2, {{width, height, 1}, {width / 2, height / 2, 2}}};
}

EglLayout i420(bool is_pitch_linear) {
    const simulator::EglPlane chroma = {width / 2, height / 2, 1};
    return {is_pitch_linear, 0x00, cuda::format_u8, 3, {{width, height, 1}, chroma, chroma}};
}

EglLayout one_plane(bool is_pitch_linear, int color_format, unsigned channels,
                    cuda::ArrayFormat format = cuda::format_u8) {
    return {is_pitch_linear, color_format, format, 1, {{width, height, channels}}};
}

jetsum_status status_of_import(jetsum_context *context, void *image, const jetsum_egl_options *options = nullptr) {
    jetsum_egl_frame frame = {};
    frame.struct_size = sizeof frame;
    return jetsum_egl_import(context, image, options, &frame);
}

jetsum_egl_frame imported(jetsum_context *context, const EglImage &image, const jetsum_egl_options *options = nullptr) {
    jetsum_egl_frame frame = {};
    frame.struct_size = sizeof frame;
    assert_ok(jetsum_egl_import(context, image.handle(), options, &frame));
    return frame;
}

// The elements of a plane's view, read by the application's own copies.
template <typename T>
std::vector<T> contents(const jetsum_array &view) {
    const application_cuda::Current current;
    const auto row_length = size_t(view.shape[1] * (view.rank == 3 ? view.shape[2] : 1));
    assert_int_equal(view.strides[view.rank - 1], sizeof(T));
    assert_int_equal(view.strides[1] * view.shape[1], row_length * sizeof(T));
    std::vector<T> values(row_length * size_t(view.shape[0]));
    for (int64_t row = 0; row < view.shape[0]; ++row) {
        const void *start = static_cast<const char *>(view.data) + row * view.strides[0];
        application_cuda::download(&values[size_t(row) * row_length], start, row_length * sizeof(T));
    }
    return values;
}

// Two frames pass through one image.
template <typename T>
void check_planes(const EglLayout &layout, const jetsum_egl_options *options = nullptr) {
    describe_case("format %#x, %s", layout.color_format, layout.is_pitch_linear ? "pitch-linear" : "block-linear");
    const EglImage image(layout);
    const Context context = make_context(JETSUM_BACKEND_AUTO);
    Random random(1);
    for (int turn = 0; turn < 2; ++turn) {
        std::vector<std::vector<T>> planes;
        for (unsigned index = 0; index < layout.plane_count; ++index) {
            const simulator::EglPlane &plane = layout.planes[index];
            planes.push_back(random.values<T>(size_t(plane.width) * plane.height * plane.channels));
            image.fill(index, planes.back().data());
        }
        const jetsum_egl_frame frame = imported(context.get(), image, options);
        assert_int_equal(frame.plane_count, layout.plane_count);
        assert_int_equal(frame.color_format, layout.color_format);
        for (unsigned index = 0; index < layout.plane_count; ++index) {
            const jetsum_array &view = frame.planes[index];
            assert_int_equal(view.rank, layout.planes[index].channels == 1 ? 2 : 3);
            assert_int_equal(view.shape[1], layout.planes[index].width);
            assert_same_bits(contents<T>(view), planes[index]);
            assert_same_bits(sum_of(context.get(), view),
                             std::accumulate(planes[index].begin(), planes[index].end(), 0.0));
        }
    }
    assert_int_equal(image.registrations(), 1);
}

void each_plane_has_its_view(void ** /*state*/) {
    for (const char *board : {"nano", "tx2", "orin"}) {
        on_board(board, [] {
            for (const bool linear : {true, false}) {
                const jetsum_egl_options pitches = {sizeof pitches, {768, 512, 512}};
                check_planes<u8>(nv12(linear));
                check_planes<u8>(i420(linear), linear ? &pitches : nullptr);
                check_planes<u8>(one_plane(linear, 0x0e, 4));
                check_planes<u8>(one_plane(linear, 0x0d, 2));
                check_planes<u16>(one_plane(linear, 0x31, 1, cuda::format_u16));
                check_planes<u16>(
                    {linear, 0x17, cuda::format_u16, 2, {{width, height, 1}, {width / 2, height / 2, 2}}});
            }
        });
    }
}

void a_plane_whose_pitch_is_unknown_is_not_guessed_at(void ** /*state*/) {
    on_board("tx2", [] {
        EglLayout novel = nv12(true);
        novel.color_format = 0x1234;
        const EglImage planar(i420(true));
        const EglImage unknown(novel);
        const Context context = make_context(JETSUM_BACKEND_GPU);
        assert_int_equal(imported(context.get(), planar).plane_count, 1);
        assert_int_equal(imported(context.get(), unknown).plane_count, 1);
        const jetsum_egl_options too_short = {sizeof too_short, {0, 256, 256}};
        assert_refused(status_of_import(context.get(), planar.handle(), &too_short), "rows have 259 bytes");
        const jetsum_egl_options of_another = {sizeof of_another, {1024, 512, 512}};
        assert_refused(status_of_import(context.get(), planar.handle(), &of_another), "the driver says 768");
    });
}

void only_a_block_linear_frame_is_copied_and_the_timing_says_so(void ** /*state*/) {
    on_board("orin", [] {
        for (const bool is_pitch_linear : {true, false}) {
            const EglImage image(nv12(is_pitch_linear));
            const Context context = make_context(JETSUM_BACKEND_GPU);
            sum_of(context.get(), imported(context.get(), image).planes[0]);
            assert_ok(jetsum_reset_total_timing(context.get()));
            const simulator::Counters before = simulator::counters();
            const jetsum_egl_frame frame = imported(context.get(), image);
            sum_of(context.get(), frame.planes[0]);

            const uint64_t bytes = is_pitch_linear ? 0 : width * height * 3 / 2;
            assert_int_equal(frame.bytes_copied, bytes);
            assert_int_equal(total_timing(context.get()).bytes_to_device, bytes);
            assert_int_equal(total_timing(context.get()).transfer_ms > 0, !is_pitch_linear);
            assert_int_equal(simulator::counters().bytes_on_device - before.bytes_on_device, bytes);
            assert_int_equal(simulator::counters().bytes_to_device, before.bytes_to_device);
            assert_int_equal(simulator::counters().allocations, before.allocations);
        }
    });
}

void a_release_waits_for_the_calls_that_read_the_image(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        const application_cuda::Current current;
        jetsum_stream *wrapped = nullptr;
        assert_ok(jetsum_stream_wrap_cuda(context.get(), application_cuda::create_stream(), &wrapped));
        const Context streams[] = {make_stream(context.get()), {wrapped, jetsum_stream_destroy}};
        const std::vector<u8> white(size_t(width) * height * 4, 255);
        jetsum_array gray = jetsum_frame(application_cuda::allocate(size_t(width) * height), height, width, 1, 0);
        gray.location = JETSUM_LOCATION_CUDA;
        for (const Context &stream : streams) {
            const EglImage image(one_plane(true, 0x0e, 4));
            image.fill(0, white.data());
            const jetsum_egl_frame frame = imported(stream.get(), image);
            assert_ptr_equal(imported(context.get(), image).planes[0].data, frame.planes[0].data);
            assert_ok(jetsum_gray(stream.get(), &frame.planes[0], JETSUM_ORDER_RGB, &gray));
            assert_ok(jetsum_egl_release(stream.get(), image.handle()));
            assert_ok(jetsum_stream_wait(stream.get()));
            assert_same_bits(sum_of(context.get(), gray), 255.0 * width * height);
        }
    });
}

void images_are_released_singly_or_together_or_at_the_end(void ** /*state*/) {
    on_board("tx2", [] {
        const EglImage first(nv12(true));
        const EglImage second(nv12(false));
        const simulator::Counters before = simulator::counters();
        {
            const Context context = make_context(JETSUM_BACKEND_AUTO);
            assert_ok(jetsum_egl_release(context.get(), first.handle()));
            assert_int_equal(simulator::counters().modules_loaded, 0);
            for (void *released : {first.handle(), static_cast<void *>(nullptr), second.handle()}) {
                imported(context.get(), first);
                imported(context.get(), second);
                assert_ok(jetsum_egl_release(context.get(), released));
            }
            assert_int_equal(first.registrations(), 3);
            assert_int_equal(second.registrations(), 2);
        }
        assert_int_equal(simulator::counters().live_allocations, before.live_allocations);
        assert_int_equal(simulator::counters().live_handles, before.live_handles);
    });
}

void images_that_are_never_released_reach_a_limit(void ** /*state*/) {
    on_board("tx2", [] {
        const EglLayout tiny = {true, 0x08, cuda::format_u8, 1, {{2, 2, 1}}};
        std::list<EglImage> images;
        const Context context = make_context(JETSUM_BACKEND_GPU);
        while (images.size() < JETSUM_EGL_MAX_IMAGES) {
            imported(context.get(), images.emplace_back(tiny));
        }
        assert_refused(status_of_import(context.get(), images.emplace_back(tiny).handle()), "jetsum_egl_release");
        imported(context.get(), images.front());
    });
}

// The simulator ends the process if one of these images is left registered.
void what_cannot_be_imported_says_why(void ** /*state*/) {
    on_board("tx2", [] {
        const Context context = make_context(JETSUM_BACKEND_GPU);
        int no_image = 0;
        assert_refused(status_of_import(context.get(), nullptr), "EGL_NO_IMAGE");
        assert_refused(status_of_import(context.get(), &no_image), "refuses the EGLImage");
        assert_refused(status_of_import(context.get(), EglImage(one_plane(true, 0x08, 1, cuda::format_f16)).handle()),
                       "0x10");
        assert_refused(status_of_import(context.get(), EglImage(one_plane(false, 0x0c, 1)).handle()), "4:2:2");
        assert_refused(jetsum_egl_import(context.get(), EglImage(nv12(true)).handle(), nullptr, nullptr), "frame");
        assert_refused(status_of_import(make_context(JETSUM_BACKEND_CPU).get(), &no_image), "set to the CPU");
        simulator::inject("out_of_memory:2");
        assert_fails(status_of_import(context.get(), EglImage(nv12(false)).handle()), JETSUM_ERROR_OUT_OF_MEMORY, "");
    });
    for (const char *board : {"tk1", "discrete"}) {
        on_board(board, [] {
            const Context context = make_context(JETSUM_BACKEND_GPU);
            assert_fails(status_of_import(context.get(), EglImage(nv12(true)).handle()), JETSUM_ERROR_NO_GPU,
                         "cannot import");
        });
    }
}

} // namespace

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(each_plane_has_its_view),
        cmocka_unit_test(a_plane_whose_pitch_is_unknown_is_not_guessed_at),
        cmocka_unit_test(only_a_block_linear_frame_is_copied_and_the_timing_says_so),
        cmocka_unit_test(a_release_waits_for_the_calls_that_read_the_image),
        cmocka_unit_test(images_are_released_singly_or_together_or_at_the_end),
        cmocka_unit_test(images_that_are_never_released_reach_a_limit),
        cmocka_unit_test(what_cannot_be_imported_says_why),
    };
    return cmocka_run_group_tests_name("egl", tests, nullptr, nullptr);
}
