"""The GStreamer example, and the code in the manual's page on cameras."""

import math
import os
import re
import subprocess
import unittest

from jobs import BUILD, ROOT, JobTest, simulated

EXAMPLE = ROOT / "docs/examples/camera/gstreamer.c"
GSTREAMER = "$(pkg-config --cflags --libs gstreamer-app-1.0 gstreamer-video-1.0 | sed 's/-I/-isystem/g')"
WIDTH, HEIGHT = 322, 14  # GStreamer pads rows to 4 bytes

# Only what the example uses of NVIDIA's header, to check that branch's own syntax.
NVBUFSURFACE = """
typedef struct { struct { struct { void *eglImage; } mappedAddr; } *surfaceList; } NvBufSurface;
int NvBufSurfaceMapEglImage(NvBufSurface *surface, int index);
int NvBufSurfaceUnMapEglImage(NvBufSurface *surface, int index);
"""

VIEWS_MAIN = """
int main(void) {
    uint8_t bytes[6 * 40];
    for (int index = 0; index < 6 * 40; ++index) bytes[index] = (uint8_t)(index * index % 251);
    const jetsum_array views[] = {nv12_luma(bytes, 4, 10, 40), nv12_chroma(bytes + 160, 4, 10, 40, 1),
        yuyv_luma(bytes, 4, 10, 40), yuyv_chroma(bytes, 4, 10, 40, 1), bayer_plane(bytes, 4, 10, 40, 1, 1),
        yuyv_luma(bytes, 4, 20, 0)};
    jetsum_context *context;
    jetsum_number sum;
    if (jetsum_context_create(NULL, &context) != JETSUM_OK) return 1;
    for (int index = 0; index < 6; ++index) {
        if (jetsum_reduce(context, JETSUM_REDUCE_SUM, &views[index], NULL, &sum) != JETSUM_OK) return 1;
        printf("%.0f\\n", sum.value);
    }
}
"""

OPENCV_MAIN = """
struct Capture {
    int width;
    bool read(cv::Mat &frame) const { return cv::Mat(8, width, CV_8UC3, cv::Scalar(1, 2, 3)).copyTo(frame), true; }
};
int main() {
    const jetsum_context_options options = {sizeof options, JETSUM_BACKEND_GPU, 0, 0, 0, 0};
    jetsum_context *context;
    jetsum_buffer *buffer;
    if (jetsum_context_create(&options, &context) || jetsum_buffer_create(context, 8 * 10 * 3, &buffer)) return 1;
    const cv::Mat frame(8, 10, CV_8UC3, jetsum_buffer_data(buffer));
    const Capture wider{12}, fitting{10};
    if (read_into_buffer(wider, buffer, frame) || !read_into_buffer(fitting, buffer, frame)) return 2;
    const jetsum_array region = view_of(frame(cv::Rect(1, 2, 5, 4)));
    jetsum_number sum;
    jetsum_timing timing = {};
    timing.struct_size = sizeof timing;
    if (jetsum_reduce(context, JETSUM_REDUCE_SUM, &region, nullptr, &sum)) return 3;
    jetsum_get_total_timing(context, &timing);
    printf("%.0f %d\\n", sum.value, int(timing.bytes_to_device));
}
"""


def code_in_manual(language, *headers):
    page = (ROOT / "docs/cameras.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```{}\n(.*?)^```".format(language), page, re.DOTALL | re.MULTILINE)
    return "".join("#include <{}>\n".format(header) for header in headers) + "".join(blocks)


def mean_gradient(rows):
    def at(y, x):
        return rows[min(max(y, 0), HEIGHT - 1)][min(max(x, 0), WIDTH - 1)]

    def gradient(y, x):
        weights = ((-1, 1), (0, 2), (1, 1))
        across = sum(weight * (at(y + step, x + 1) - at(y + step, x - 1)) for step, weight in weights)
        down = sum(weight * (at(y + 1, x + step) - at(y - 1, x + step)) for step, weight in weights)
        return math.hypot(across, down)

    return math.fsum(gradient(y, x) for y in range(HEIGHT) for x in range(WIDTH)) / (HEIGHT * WIDTH)


@unittest.skipIf(os.environ.get("JETSUM_TEST_SANITIZED"), "only a sanitized program can link a sanitized library")
class Cameras(JobTest):
    def build(self, command):
        flags = " -Wall -Wextra -Wshadow -Werror -I'{0}/include' -L'{1}' -Wl,-rpath,'{1}' -ljetsum -o program"
        command += flags.format(ROOT, BUILD / "lib")
        subprocess.check_call(command, shell=True, cwd=str(self.folder))

    def run_program(self, *arguments, env=None):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "universal_newlines": True}
        return subprocess.run(["./program", *arguments], cwd=str(self.folder), env=env, timeout=60, **pipes)

    def test_the_gstreamer_example_finds_luma_in_each_format(self):
        self.build("cc -std=c99 '{}' {}".format(EXAMPLE, GSTREAMER))
        # The tee keeps the raw frames, whose layouts are worked out here without GStreamer's help.
        source = "videotestsrc num-buffers=3 ! video/x-raw,format={},width={},height={} ! tee name=both"
        source += " ! queue ! filesink location=frames both. ! queue"
        for layout, pitch, step, frame_bytes in (("NV12", 324, 1, 324 * 21), ("YUY2", 644, 2, 644 * 14)):
            for board in (None, "tx2", "orin"):
                with self.subTest(layout=layout, board=board):
                    done = self.run_program(source.format(layout, WIDTH, HEIGHT), env=board and simulated(board))
                    self.assertEqual(done.returncode, 0, done.stderr)
                    found = re.findall(r"brightness (\S+), sharpness (\S+),", done.stdout)
                    self.assertEqual(len(found), 3)
                    raw = (self.folder / "frames").read_bytes()
                    for index, (brightness, sharpness) in enumerate(found):
                        rows = [raw[index * frame_bytes + y * pitch :][::step][:WIDTH] for y in range(HEIGHT)]
                        self.assertAlmostEqual(float(brightness), sum(map(sum, rows)) / (HEIGHT * WIDTH), 3)
                        self.assertAlmostEqual(float(sharpness), mean_gradient(rows), 3)

        failures = ("filesrc location=missing", "not found"), ("videotestsrc ! video/x-raw,format=RGB", "link")
        for source, cause in failures:
            done = self.run_program(source, env=dict(os.environ, LC_ALL="C"))
            self.assertEqual((done.returncode, done.stdout), (1, ""))
            self.assertIn(cause, done.stderr)

    def test_its_nvmm_branch_compiles(self):
        self.write("nvbufsurface.h", NVBUFSURFACE)
        self.build("cc -std=c99 -c -DWITH_NVMM -I. '{}' {}".format(EXAMPLE, GSTREAMER))
        self.assertIn(b"jetsum_egl_import", (self.folder / "program").read_bytes())

    def test_the_c_compiles_and_its_views_are_of_the_right_bytes(self):
        headers = "jetsum.h", "linux/videodev2.h", "stdio.h", "sys/ioctl.h", "unistd.h"
        self.write("views.c", code_in_manual("c", *headers) + VIEWS_MAIN)
        self.build("cc -std=gnu99 -Wconversion views.c")
        rows = [[(40 * y + x) ** 2 % 251 for x in range(40)] for y in range(6)]
        expected = [
            sum(sum(row[:10]) for row in rows[:4]),
            sum(sum(row[1:10:2]) for row in rows[4:]),
            sum(sum(row[:20:2]) for row in rows[:4]),
            sum(sum(row[3:20:4]) for row in rows[:4]),
            sum(sum(row[2:20:4]) + 256 * sum(row[3:20:4]) for row in rows[1:4:2]),
            sum(sum(row[::2]) for row in rows[:4]),
        ]
        self.assertEqual([int(line) for line in self.run_program().stdout.split()], expected)

    def test_a_cv_mat_on_a_buffer_is_not_copied(self):
        self.write("mat.cpp", code_in_manual("cpp", "jetsum.h", "opencv2/core.hpp", "cstdio") + OPENCV_MAIN)
        self.build("c++ -std=c++11 -isystem /usr/include/opencv4 mat.cpp -lopencv_core")
        self.assertEqual(self.run_program(env=simulated("tx2")).stdout, "120 0\n")
