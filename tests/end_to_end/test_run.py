"""`jetsum run` and `jetsum info`: results, exit statuses, back ends, limits and the terminal."""

import json
import os
import pty
import random
import signal
import subprocess

from jobs import JETSUM, JobTest, echo, npy, read_npy, simulated

SUM = {"kernel": "reduce", "op": "sum", "x": [1, 2]}
HOLES = {"kernel": "reduce", "op": "sum", "backend": "cpu", "x": {"file": "holes.bin", "dtype": "u8"}}


def read_terminal(terminal, until=None):
    text = b""
    try:
        while until is None or until not in text:
            text += os.read(terminal, 4096)
    except OSError:  # how a terminal reports that its program has gone
        pass
    return text.decode()


class RunTest(JobTest):
    def make_holes(self):
        """An input that takes minutes to read, and no room on the disk."""
        with (self.folder / "holes.bin").open("wb") as file:
            file.truncate(2**40)

    def start_in_terminal(self, *options, language="C.UTF-8"):
        terminal, child_side = pty.openpty()
        self.addCleanup(os.close, terminal)
        streams = {"stdout": child_side, "stderr": child_side, "env": dict(os.environ, LC_ALL=language)}
        process = subprocess.Popen([JETSUM, "run", *options, "job.yaml"], cwd=str(self.folder), **streams)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        os.close(child_side)
        return process, terminal

    def test_the_result_object(self):
        reply = self.run_job({"kernel": "reduce", "x": {"values": [1, 2, 6], "dtype": "i16"}})
        heading = {key: reply[key] for key in ("version", "job", "kernel", "status", "backend")}
        self.assertEqual(heading, {"version": 1, "job": "job", "kernel": "reduce", "status": "ok", "backend": "cpu"})
        self.assertEqual(list(reply["result"]), ["count", "sum", "min", "max", "mean", "variance", "std"])
        self.assertEqual(list(reply["result"].values())[:5], [3, 9, 1, 6, 3])
        times = [name + "_ms" for name in ("queue", "load", "compile", "transfer", "kernel", "write", "total")]
        self.assertEqual(list(reply["timing"]), times)
        self.assertGreaterEqual(reply["timing"]["total_ms"], reply["timing"]["kernel_ms"])
        self.assertEqual((reply["sizes"]["input_elements"], reply["sizes"]["input_bytes"]), (3, 6))

    def test_reduce_and_axpy_convert_their_arrays(self):
        def typed(dtype, *values):
            return {"values": values, "dtype": dtype}

        def dot(x, y):
            return self.result({"kernel": "reduce", "op": "dot", "x": x, "y": y})["value"]

        self.assertEqual(dot(typed("i64", 2**53 + 1), typed("i64", 1)), 2**53 + 1)
        self.assertEqual(dot(typed("f32", 1), [0.1]), 0.1)
        self.assertEqual(dot(typed("u8", 1), [0.1]), 0.1)
        axpy = {"kernel": "axpy", "a": 0.5, "x": typed("u8", [1, 2], [3, 4]), "y": typed("i8", -1, -1, -1, 0)}
        self.assertEqual(self.result(axpy), {"values": [[-0.5, 0], [0.5, 2]]})
        self.assert_fails("x has 4 elements, and y has 1", dict(axpy, y=[1]))
        self.assert_fails("^invalid_input: .*empty", dict(SUM, op="mean", x=[]))
        self.assert_fails("^overflow: ", dict(SUM, x=typed("u64", 2**64 - 1, 1)))

    def test_output_for_people(self):
        self.write("area.yaml", SUM)
        done = self.jetsum("run", "area.yaml")
        self.assertRegex(done.stdout, r"^area: reduce on CPU .*\n  value  3\n  time   .*kernel .*\n$")
        self.write("area.yaml", echo(list(range(100))))
        self.assertIn("[0, 1, ..., 98, 99] (100; --json shows all)", self.jetsum("run", "area.yaml").stdout)
        done = self.jetsum("run", "gone.yaml")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertRegex(done.stderr, r"gone failed \(io_error\): cannot open gone.yaml")

    def test_misuse_and_help(self):
        for words in ([], ["rnu"], ["run"], ["run", "a", "b"], ["run", "--jsno", "a"], ["run", "--backend=tpu", "a"],
                      ["run", "a", "--backend"], ["run", "--memory-limit", "lots", "a"], ["info", "x"]):  # fmt: skip
            with self.subTest(words):
                done = self.jetsum(*words)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn("--help", done.stderr)
        for words, wanted in [(["--help"], "info"), (["help", "run"], "--backend"), (["--version"], "jetsum ")]:
            done = self.jetsum(*words)
            self.assertEqual(done.returncode, 0)
            self.assertIn(wanted, done.stdout)

    def test_paths_are_relative_to_the_job(self):
        (self.folder / "sub").mkdir()
        self.write("sub/a.csv", "1\n2\n")
        self.write("sub/job.yaml", echo("a.csv", output="o.npy"))
        self.assertEqual(self.jetsum("run", "sub").returncode, 0)
        self.assertEqual(read_npy((self.folder / "sub/o.npy").read_bytes())[2], [1, 2])

    def test_inputs_must_be_regular_files(self):
        os.mkfifo(str(self.folder / "pipe.csv"))
        self.assert_fails("pipe.csv: not a regular file", dict(SUM, x="pipe.csv"))
        self.assert_fails("^io_error: cannot open gone.npy", dict(SUM, x="gone.npy"))

    def test_streaming_gives_the_same_bits(self):
        generator = random.Random(3)
        values = [generator.gauss(1000, 1) for _ in range(30011)]
        files = {"x.npy": npy(values, "<f4"), "y.npy": npy(values[::-1])}
        for job in ({"x": "x.npy"}, {"x": "x.npy", "op": "argmin"}, {"x": "x.npy", "y": "y.npy", "op": "dot"}):
            job.update(kernel="reduce", backend="cpu")
            self.assertEqual(self.result(job, files, options=("--memory-limit", "9K")), self.result(job))

    def test_a_job_that_cannot_fit_is_refused(self):
        self.make_holes()
        self.assert_fails("^out_of_memory: .*needs 16.0 TiB", echo(HOLES["x"]))

    def test_timeout(self):
        self.make_holes()
        self.assert_fails("^timeout: .*0.05 s", dict(HOLES, timeout=0.05))

    def test_a_kernel_that_hangs_is_abandoned_at_the_timeout(self):
        self.assert_fails(
            "^timeout", dict(SUM, timeout=0.3), options=("--backend", "gpu"), env=simulated("tx2", "hang:1")
        )

    def test_a_terminal_shows_progress_and_an_interrupt_cancels(self):
        self.make_holes()
        self.write("job.yaml", dict(HOLES, timeout=60))
        process, terminal = self.start_in_terminal()
        self.assertRegex(read_terminal(terminal, until=b"%"), r"\rcomputing \[[# ]+\] +\d+%")
        process.send_signal(signal.SIGINT)
        self.assertIn("failed (cancelled)", read_terminal(terminal))
        self.assertEqual(process.wait(), 1)

    def test_a_terminal_shows_a_sparkline(self):
        self.write("job.yaml", echo([0, 1, 2, 3, 4, 5, 6, 7]))
        self.assertIn("▁▂▃▄▅▆▇█  0 to 7", read_terminal(self.start_in_terminal()[1]))
        self.assertIn("__.-=+*#  0 to 7", read_terminal(self.start_in_terminal(language="C")[1]))
        self.assertNotIn("0 to 7", self.jetsum("run", "job.yaml").stdout)


class BackEndTest(JobTest):
    LARGE = {"file": "large.bin", "dtype": "f32"}

    def setUp(self):
        super().setUp()
        self.write("large.bin", b"\0\0\x80\x3f" * 2**21)

    def test_the_gpu_is_reported_even_for_no_data(self):
        for job in (SUM, dict(SUM, x=[]), echo([])):
            reply = self.run_job(dict(job, backend="cpu"), options=("--backend", "GPU"), env=simulated("tx2"))
            self.assertEqual(reply["backend"], "gpu")
            self.assertNotIn("CPU", reply["device"])

    def test_a_small_job_never_starts_the_driver(self):
        reply = self.run_job(SUM, options=(), env=simulated("tx2"))
        self.assertEqual((reply["backend"], reply["timing"]["compile_ms"]), ("cpu", 0))

    def test_a_large_input_is_not_copied_on_a_jetson(self):
        for board in ("tx2", "orin"):
            reply = self.run_job(dict(SUM, x=self.LARGE), options=("--backend", "gpu"), env=simulated(board))
            self.assertEqual((reply["result"], reply["sizes"]["bytes_to_device"]), ({"value": 2**21}, 0))

    def test_a_large_result_comes_back_from_the_gpu(self):
        for board in ("tx2", "discrete"):
            self.result(echo(self.LARGE, a=2, output="o.npy"), options=("--backend", "gpu"), env=simulated(board))
            self.assertTrue((self.folder / "o.npy").read_bytes().endswith(b"\0\0\x40\x40" * 2**21))

    def test_no_gpu_is_an_error_only_when_it_was_demanded(self):
        no_device = simulated("tx2", "no_device")
        self.assert_fails("^no_gpu: .*video", dict(SUM, backend="gpu"), options=(), env=no_device)
        reply = self.run_job(dict(SUM, x=self.LARGE), options=(), env=no_device)
        self.assertEqual((reply["backend"], reply["result"]), ("cpu", {"value": 2**21}))
        self.assertIn("video", reply["fallback_reason"])

    def test_a_gpu_fault_has_its_own_code(self):
        self.assert_fails("^device_lost", SUM, options=("--backend", "gpu"), env=simulated("tx2", "sticky:1"))

    def test_info(self):
        gpu = json.loads(self.jetsum("info", "--json", env=simulated("tx2")).stdout)["gpu"]
        facts = [gpu[key] for key in ("usable", "compute_capability", "cuda_version", "memory_mode")]
        self.assertEqual(facts, [True, "6.2", "10.2", "managed"])
        self.assertIn("compute capability 8.7", self.jetsum("info", env=simulated("orin")).stdout)
        done = self.jetsum("info", env=simulated("tx2", "no_device"))
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, "GPU +not usable.*video")
