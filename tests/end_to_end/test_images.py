"""gray and sobel jobs."""

from jobs import JobTest


class ImageTest(JobTest):
    def test_gray_reads_either_order_and_ignores_alpha(self):
        job = {"kernel": "gray", "image": [[[255, 0, 0, 9], [0, 0, 255, 200]]]}
        self.assertEqual(self.result(job)["image"], [[76, 29]])
        self.assertEqual(self.result(dict(job, order="BGR"))["image"], [[29, 76]])

    def test_a_photograph_goes_through_both_as_files(self):
        photograph = b"P6 3 1 255\n" + bytes([0, 0, 0, 0, 0, 0, 10, 10, 10])
        self.result({"kernel": "gray", "image": "in.ppm", "output": "gray.png"}, {"in.ppm": photograph})
        self.assertEqual(self.result({"kernel": "sobel", "image": "gray.png"})["image"], [[0, 40, 40]])

    def test_sobel_never_rescales_pixels(self):
        deep = b"P5 2 1 65535\n" + bytes([0, 0, 255, 255])
        self.assertEqual(self.result({"kernel": "sobel", "image": "in.pgm"}, {"in.pgm": deep})["image"], [[262140] * 2])
        self.assertEqual(self.result({"kernel": "sobel", "image": [[-0.25], [0.5]]})["image"], [[3], [3]])

    def test_mistakes(self):
        self.assert_fails("invalid_input: .*3 or 4 channels", {"kernel": "gray", "image": [[[1, 2]]]})
        self.assert_fails("256", {"kernel": "gray", "image": [[[1, 2, 256]]]})
        self.assert_fails("invalid_job: .*rgb.*bgr", {"kernel": "gray", "image": [[[1, 2, 3]]], "order": "gbr"})
        self.assert_fails("invalid_input: .*`gray` converts", {"kernel": "sobel", "image": [[[1, 2, 3]]]})
