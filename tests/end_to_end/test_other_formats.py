"""WAV, .npz and JPEG files, and telling what a file is."""

import io
import struct
import zipfile

from jobs import ROOT, JobTest, npy, npy_with_header

# 16 x 24 pixels: (200, 100, 50) in the upper half and (20, 60, 220) in the lower. The gray one has the red channel.
JPEG_FOLDER = ROOT / "tests" / "fuzz" / "seeds" / "file"
PCM, FLOAT, MU_LAW, EXTENSIBLE = 1, 3, 7, 0xFFFE


def wav(samples, bits=16, channels=1, kind=PCM, extensible=False, lengths=None, after=b""):
    """`lengths` replaces those of the whole file and of its samples."""
    frame = channels * bits // 8
    form = struct.pack("<HHIIHH", EXTENSIBLE if extensible else kind, channels, 8000, 8000 * frame, frame, bits)
    if extensible:
        form += struct.pack("<HHIH", 22, bits, 0, kind) + bytes.fromhex("000000001000800000aa00389b71")
    head = b"WAVEfmt " + struct.pack("<I", len(form)) + form + b"JUNK\2\0\0\0..data"
    rest = samples + bytes(len(samples) % 2) + after
    whole, stated = lengths or (len(head) + 4 + len(rest), len(samples))
    return b"RIFF" + struct.pack("<I", whole) + head + struct.pack("<I", stated) + rest


def npz(compression=zipfile.ZIP_DEFLATED, **arrays):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in arrays.items():
            archive.writestr(name + ".npy", content)
    return data.getvalue()


class FormatTest(JobTest):
    def read(self, file, data, **keys):
        """The array, or the array and its warning."""
        reply = self.run_job({"kernel": "map", "x": dict(keys, file=file)}, {file: data})
        self.assertEqual(reply["status"], "ok", reply.get("error"))
        values = reply["result"]["values"]
        return (values, *reply["warnings"]) if "warnings" in reply else values

    def refuses(self, pattern, file, data, **keys):
        self.assert_fails(pattern, {"kernel": "map", "x": dict(keys, file=file)}, {file: data})


class WavTest(FormatTest):
    def test_every_encoding_keeps_its_values_and_type(self):
        for dtype, kind, bits, values, samples in [
            ("u8", PCM, 8, [0, 128, 255], bytes([0, 128, 255])),
            ("i16", PCM, 16, [-32768, 1, 32767], struct.pack("<3h", -32768, 1, 32767)),
            ("i32", PCM, 24, [-(2**23), -1, 2**23 - 1], bytes.fromhex("000080 ffffff ffff7f")),
            ("i32", PCM, 32, [-(2**31), 1, 2], struct.pack("<3i", -(2**31), 1, 2)),
            ("f32", FLOAT, 32, [0.5, -2, 3], struct.pack("<3f", 0.5, -2, 3)),
            ("f64", FLOAT, 64, [0.1, -2, 3], struct.pack("<3d", 0.1, -2, 3)),
        ]:
            for extensible in (False, True):
                with self.subTest(bits=bits, kind=kind, extensible=extensible):
                    data = wav(samples, bits, 1, kind, extensible, after=b"LIST\4\0\0\0INFO")
                    self.assertEqual(self.read("a.wav", data), values)
                    self.assertEqual(
                        self.result({"kernel": "map", "x": "a.wav", "output": "o.npy"})["values"]["dtype"], dtype
                    )

    def test_channels(self):
        samples = struct.pack("<6h", 1, 2, 3, 4, 5, 6)
        self.assertEqual(self.read("a.wav", wav(samples, channels=3)), [[1, 2, 3], [4, 5, 6]])
        self.assertEqual(self.read("a.wav", wav(samples, channels=2), column=1), [2, 4, 6])
        self.assertEqual(self.read("a.wav", wav(samples), column=0), [1, 2, 3, 4, 5, 6])
        self.refuses("no column 1 of 1", "a.wav", wav(samples), column=1)

    def test_a_length_that_was_never_filled_in(self):
        for values in ([1, -2, 300, 4, 5, 6], [0] * 50, [0x4141] * 20, [7]):
            samples = struct.pack(f"<{len(values)}h", *values)
            for lengths in [(0, 0), (8, 0), (46, 0), (2**32 - 1, 2**32 - 1), (2**31 + 36, 2**31), (2**32 - 1, 0)]:
                with self.subTest(values=values[:2], lengths=lengths):
                    self.assertEqual(self.read("a.wav", wav(samples, lengths=lengths)), values)
        self.assertEqual(self.read("a.wav", wav(b"", after=b"LIST\4\0\0\0INFO")), [])

    def test_a_length_that_is_wrong_gets_a_warning(self):
        samples = struct.pack("<8h", *range(8))
        values, warning = self.read("a.wav", wav(samples)[:-3])
        self.assertEqual(values, list(range(6)))
        self.assertRegex(warning, "states 16 bytes.*cut short")
        values, warning = self.read("a.wav", wav(samples, lengths=(50, 4)))
        self.assertEqual(values, [0, 1])
        self.assertRegex(warning, "the rest were not read.*offset: 54")

    def test_it_streams(self):
        values = [index * 7919 % 2**23 - 2**22 for index in range(60000)]
        data = wav(b"".join(struct.pack("<i", value)[:3] for value in values), 24, 3)
        job = {"kernel": "reduce", "op": "sum", "x": {"file": "a.wav", "column": 2}, "backend": "cpu"}
        self.assertEqual(
            self.result(job, {"a.wav": data}, options=("--memory-limit", "9K")), {"value": sum(values[2::3])}
        )

    def test_others_are_refused(self):
        self.refuses("invalid_input: .*compressed.*ffmpeg", "a.wav", wav(b"ab", 8, kind=MU_LAW))
        self.refuses("invalid_input: .*damaged", "a.wav", wav(b"ab")[:30])


class NpzTest(FormatTest):
    def test_an_array_is_chosen_by_name(self):
        for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            data = npz(compression, volts=npy([1, 2]), amps=npy([1, 4, 2, 5, 3, 6], ">i2", (2, 3), fortran=True))
            self.assertEqual(self.read("a.npz", data, name="Volts"), [1, 2])
            self.assertEqual(self.read("a.npz", data, name="amps"), [[1, 2, 3], [4, 5, 6]])
            self.refuses("several arrays; set name to one of 'volts', 'amps'", "a.npz", data)
            self.refuses("no array 'ohms'", "a.npz", data, name="ohms")
        self.assertEqual(self.read("a.npz", npz(only=npy([7]))), [7])
        self.refuses("name is for a .npz", "a.npy", npy([7]), name="only")

    def test_damage_is_found(self):
        data = npz(zipfile.ZIP_STORED, a=npy([1.5, 2.5]))
        self.refuses("damaged", "a.npz", data.replace(struct.pack("<d", 2.5), struct.pack("<d", 3.5)))
        self.refuses("damaged or cut short", "a.npz", data[:-30])
        self.refuses("a.npz: 'a': .*too short", "a.npz", npz(a=npy([1], shape=(2,))))

    def test_only_a_stored_array_may_pass_the_memory_limit(self):
        array = npy([index % 5 for index in range(100000)], "<i4")
        job = {"kernel": "histogram", "x": "a.npz", "bins": 5, "backend": "cpu"}
        limit = {"options": ("--memory-limit", "50K")}
        self.assertEqual(self.result(job, {"a.npz": npz(zipfile.ZIP_STORED, a=array)}, **limit)["counts"], [20000] * 5)
        self.assert_fails("^out_of_memory: a.npz: unpacked", job, {"a.npz": npz(a=array)}, **limit)


class JpegTest(FormatTest):
    def test_pixels(self):
        for name, upper, lower in [
            ("baseline", [200, 100, 50], [20, 60, 220]),
            ("progressive", [200, 100, 50], [20, 60, 220]),
            ("gray", 200, 20),
        ]:
            with self.subTest(name):
                image = self.read("a.JPEG", (JPEG_FOLDER / f"{name}.jpg").read_bytes())
                self.assertEqual(image, [[image[0][0]] * 24] * 8 + [[image[8][0]] * 24] * 8)
                for found, wanted in ((image[0][0], upper), (image[8][0], lower)):
                    pairs = [(found, wanted)] if name == "gray" else zip(found, wanted)
                    self.assertLessEqual(max(abs(left - right) for left, right in pairs), 1)

    def test_missing_pixels_are_never_made_up(self):
        data = (JPEG_FOLDER / "baseline.jpg").read_bytes()
        self.refuses("invalid_input: a.jpg: the JPEG image cannot be read", "a.jpg", data[:-8])
        self.refuses("invalid_input: a.jpg: the JPEG image cannot be read", "a.jpg", data[:-8] + data[-2:])
        huge = data.replace(struct.pack(">BHH", 8, 16, 24), struct.pack(">BHH", 8, 60000, 60000))
        job = {"kernel": "reduce", "x": "a.jpg", "backend": "cpu"}
        self.assert_fails("^out_of_memory: a.jpg: unpacked", job, {"a.jpg": huge}, options=("--memory-limit", "1G"))


class RecognitionTest(FormatTest):
    def test_a_dtype_does_not_make_a_known_format_raw_but_an_offset_or_a_shape_does(self):
        for data in (wav(b"\1\0\2\0"), npy([1, 2]), npz(a=npy([1, 2])), b"1\n2\n", "1\n2\n".encode("utf-16")):
            with self.subTest(data):
                self.assertEqual(self.read("a.dat", data), [1, 2])
                self.assertEqual(self.read("a.dat", data, dtype="u8"), [1, 2])
                self.assertEqual(self.read("a.dat", data, dtype="u8", offset=0), list(data))
                self.assertEqual(self.read("a.dat", data, dtype="u8", shape=[-1]), list(data))

    def test_bare_samples_stay_raw_whatever_they_are_called(self):
        for data in (b"12", b"1\n\0\0", b"\xff\xd8\xff\x01", b"BM\1\2", b"P5\1\2", b""):
            for name in ("a.bin", "a.wav"):
                with self.subTest(data):
                    self.assertEqual(self.read(name, data, dtype="u8"), list(data))

    def test_other_formats_are_refused_with_a_command(self):
        for data, pattern in [
            (b"II*\0\x08\0\0\0", "TIFF image.*tifffile"),
            (b"\x1f\x8b\x08\0\0\0", "gzip -dc"),
            (b"fLaC\0\0", "FLAC.*ffmpeg"),
            (b"\x89HDF\r\n\x1a\n", "HDF5.*h5py"),
        ]:
            for name, keys in (("a.tif", {}), ("a.bin", {"dtype": "u16"}), ("a.csv", {})):
                with self.subTest(pattern):
                    self.refuses(f"^invalid_input: {name}: this is .*{pattern}", name, data, **keys)

    def test_what_follows_a_npy_array_gets_a_warning(self):
        first = npy([1, 2])
        values, warning = self.read("a.npy", first + npy([3]))
        self.assertEqual(values, [1, 2])
        self.assertRegex(warning, f"more arrays follow.*offset: {len(first)}")
        self.assertEqual(self.read("a.npy", first + npy([3]), offset=0), [1, 2])
        self.assertEqual(self.read("a.npy", first + npy([3]), offset=len(first)), [3])
        self.assertRegex(self.read("a.npy", first + struct.pack("<d", 3))[1], "8 more bytes")

    def test_a_long_npy_header_is_put_down_to_its_dtype(self):
        fields = [(f"field{index}", "<f8") for index in range(9000)]
        header = repr({"descr": fields, "fortran_order": False, "shape": (0,)})
        self.refuses("unsupported dtype .*structured", "a.npy", npy_with_header(header, version=2))
