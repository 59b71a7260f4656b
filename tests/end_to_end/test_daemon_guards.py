"""Writing to the spool gains nothing else: no file is leaked, nothing blocks, and names stay text."""

import json
import os

from jobs import npy
from spool_harness import SpoolTest, sum_job, write

SECRET = "Zebra-Crossing-4711"


class Links(SpoolTest):
    def setUp(self):
        super().setUp()
        self.secret = self.site.folder / "secret.csv"
        write(self.secret, "1\n2\n{}: 3\n".format(SECRET))  # reading it as a table or as a job would quote it
        self.site.start()

    def tearDown(self):
        self.site.drop("last.yaml", sum_job())
        self.assertEqual(self.site.value("last"), 6)
        self.assertNotIn(SECRET, self.site.log())
        for path in (self.site.spool / "failed").glob("*/*"):
            self.assertTrue(path.name == "inputs" or (path.is_file() and SECRET not in path.read_text()), path)
        self.assertIn(SECRET, self.secret.read_text())
        super().tearDown()

    def test_a_job_that_is_a_link_or_a_fifo(self):
        incoming = self.site.incoming
        (incoming / "symbolic.yaml").symlink_to(self.secret)
        os.link(str(self.secret), str(incoming / "hard.yaml"))
        os.mkfifo(str(incoming / "fifo.yaml"))
        (incoming / "folder").mkdir()
        (incoming / "folder" / "job.yaml").symlink_to(self.secret)
        for name, cause in [("symbolic", "symbolic link"), ("hard", "hard link"), ("fifo", "FIFO"), ("folder", "link")]:
            self.assert_failed(name, "invalid_job", cause)
            self.assertNotIn(SECRET, self.site.jetsum("retry", name).stderr)

    def test_inputs_that_lead_out_of_the_spool(self):
        incoming = self.site.incoming
        (incoming / "link.csv").symlink_to(self.secret)
        (incoming / "way").symlink_to(self.site.folder)
        (incoming / "dangling.csv").symlink_to(self.site.folder / "absent.csv")
        (self.site.folder / "spool-twin").mkdir()
        write(self.site.folder / "spool-twin" / "x.npy", npy([1]))
        paths = ["link.csv", "way/secret.csv", "../../secret.csv", self.secret, "../../spool-twin/x.npy"]
        paths += ["dangling.csv", "../../absent.csv"]  # whether a file exists out there does not show
        for number, path in enumerate(paths):
            self.site.drop("job{}.yaml".format(number), sum_job(path))
        self.site.drop("folder", {"job.yaml": sum_job("../../../secret.csv")})
        for name in ["job{}".format(number) for number in range(len(paths))] + ["folder"]:
            self.assert_failed(name, "invalid_input", "does not lead to a file in the spool or in a data folder")

    def test_inputs_that_are_not_plain_files(self):
        incoming = self.site.incoming
        os.link(str(self.secret), str(incoming / "hard.csv"))
        os.mkfifo(str(incoming / "fifo.csv"))
        (incoming / "folder.csv").mkdir()
        for name, cause in [("hard", "hard link"), ("fifo", "FIFO"), ("folder", "a folder")]:
            self.site.drop(name + ".yaml", sum_job(name + ".csv"))
            self.assert_failed(name, "invalid_input", cause)

    def test_retry_does_not_copy_in_what_a_link_points_to(self):
        folder = self.site.incoming / "job"
        folder.mkdir()
        (folder / "x.csv").symlink_to(self.secret)
        write(folder / "job.yaml", sum_job("x.csv"))
        self.assert_failed("job", "invalid_input")
        self.assertEqual(self.site.jetsum("retry", "job").returncode, 1)
        self.assertEqual(os.listdir(str(self.site.incoming)), [])

    def test_outputs_go_only_into_the_result_folder(self):
        axpy = "kernel: axpy\na: 1\nx: [1]\ny: [1]\noutput: {}\n"
        self.site.drop("climbs.yaml", axpy.format("../../../secret.csv"))
        self.assert_failed("climbs", "invalid_job", "bare file name")
        folder = self.site.incoming / "planted"
        folder.mkdir()
        for name in ("out.csv", "result.json"):
            (folder / name).symlink_to(self.secret)
        write(folder / "job.yaml", axpy.format("out.csv"))
        self.assertEqual(self.site.result("planted")["status"], "ok")

    def test_links_that_stay_within_bounds_are_followed(self):
        data = self.site.folder / "data"
        data.mkdir()
        write(data / "x.npy", npy([5]))
        self.site.reload(data=[str(data)])
        (self.site.incoming / "latest.npy").symlink_to(data / "x.npy")
        self.site.drop("linked.yaml", sum_job("latest.npy"))
        self.site.drop("chained", {"job.yaml": "kernel: axpy\na: 1\nx: [1]\ny: [2]\noutput: z.npy\n"})
        self.site.result("chained")
        self.site.drop("next.yaml", sum_job("../done/chained/z.npy"))
        self.assertEqual((self.site.value("linked"), self.site.value("next")), (5, 3))


class Text(SpoolTest):
    def test_names_stay_text(self):
        site = self.site
        site.start()
        name = os.fsdecode(b'a\x1b[2J\nMESSAGE=x"%s\xff')
        site.drop(name + ".yaml", sum_job(name='"two\\nlines\\e[31m\\u009b"'))
        self.assertEqual(site.result(name)["job"], "two\nlines\x1b[31m\x9b")
        self.assertEqual(site.timings(1)[0]["job"], "two\nlines\x1b[31m\x9b")
        (site.incoming / (name + "2.yaml")).touch()
        self.assert_waits(name.replace("\udcff", "\ufffd") + "2.yaml", "is empty")
        shown = [site.jetsum(*words).stdout for words in (["show", name], ["status"], ["show", name + "2"])]
        for text in shown + [site.log()]:
            self.assertIn("\\x1b[2J", text)
            self.assertNotRegex(text, "[\x1b\x9b]|\nMESSAGE|\nlines")
        self.assertEqual(json.loads(site.jetsum("show", name, "--json").stdout)["status"], "ok")

    def test_direction_overrides_and_line_separators_are_escaped_everywhere(self):
        site = self.site
        site.start()
        name = "a\u202eb\u2028c\u2066d"
        entry = os.fsdecode(name.encode())
        site.drop(entry + ".yaml", sum_job())
        site.drop(entry + "2.yaml", "kernel: " + name)
        self.assertEqual((site.result(entry)["job"], site.timings(1)[0]["id"]), (name, name))
        self.assert_failed(entry + "2", "invalid_job")
        (site.incoming / (entry + "3.yaml")).touch()
        self.assert_waits(name + "3.yaml", "is empty")
        texts = [site.log(), (site.spool / "timing.jsonl").read_bytes().decode()]
        for words in (["status"], ["show", entry], ["show", entry + "2"], ["show", entry + "3"], ["show", entry + "4"]):
            for options in ([], ["--json"]):
                run = site.jetsum(*words, *options)
                texts.append(run.stdout + run.stderr)
        texts.append(site.jetsum("cancel", entry + "3", "--json").stdout)
        for text in texts:
            self.assertRegex(text, r"a(\\u202e|\\xe2\\x80\\xae)b")
            self.assertNotRegex(text, "[\u202e\u2028\u2066]")

    def test_oversized_jobs_are_refused(self):
        site = self.site
        site.start()
        bomb = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n"
        bomb += "".join("a{0}: &a{0} [{1}]\n".format(n, ", ".join(["*a{}".format(n - 1)] * 8)) for n in range(1, 20))
        site.drop("bomb.yaml", bomb)
        site.drop("tags.yaml", "".join("%TAG !a{}! x\n".format(n) for n in range(70000)) + "---\n" + sum_job())
        site.drop("deep.yaml", "x: " + "[" * 100000)
        with (site.incoming / "vast.yaml").open("wb") as vast:
            vast.truncate(1 << 36)
        (site.incoming / "folder").mkdir()
        with (site.incoming / "folder" / "job.yaml").open("wb") as vast:
            vast.truncate(1 << 36)
        for name in ("bomb", "deep", "vast", "folder"):
            self.assert_failed(name, "invalid_job")
        self.assert_failed("tags", "invalid_job", "limit of 100 %TAG")
