"""The commands that use a spool, and what the daemon reports."""

import json
import os
import pty
import signal
import socket
import subprocess
import time

from jobs import BUILD, npy
from spool_harness import SpoolTest, sum_job, wait_for, write


class Commands(SpoolTest):
    def local_job(self, text, name="mine.yaml"):
        (self.site.folder / "home").mkdir(exist_ok=True)
        write(self.site.folder / "home" / name, text)
        return self.site.folder / "home" / name

    def test_submit_carries_inputs_from_anywhere_and_gives_fresh_ids(self):
        site = self.site
        site.start()
        job = self.local_job("kernel: reduce\nop: dot\nx: ../x.npy\ny: {}\n".format(site.folder / "y.npy"))
        write(site.folder / "x.npy", npy([2, 3]))
        write(site.folder / "y.npy", npy([10, 100]))
        job_id = site.jetsum("submit", job).stdout.strip()
        self.assertRegex(job_id, r"^mine~\w{10}$")
        self.assertEqual((site.value(job_id), site.result(job_id)["job"]), (320, "mine"))

        write(site.folder / "y.npy", npy([1, 1]))
        second = site.ask("submit", "--wait", job)
        self.assertNotEqual(second["id"], job_id)
        self.assertEqual(second["result"]["value"], 5)
        self.assertEqual(site.ask("show", "mine"), second)
        self.assertIn("320", site.jetsum("show", job_id).stdout)
        self.assertEqual(site.ask("retry", "--wait", job_id)["result"]["value"], 320)

    def test_submit_leaves_a_data_folder_s_files_where_they_are(self):
        site = self.site
        write(site.folder / "x.npy", npy([2]))
        site.configure(data=[str(site.folder)])
        site.start()
        result = site.ask("submit", "--wait", self.local_job(sum_job(site.folder / "x.npy"), "job.yaml").parent)
        self.assertEqual((result["job"], result["result"]["value"]), ("home", 2))
        self.assertEqual(site.entries("done/{}/inputs".format(result["id"])), ["job.yaml"])

    def test_submit_delivers_nothing_of_a_bad_job(self):
        self.site.drain()
        for text, cause in [("kernel: reduse", "mine.yaml:1"), (sum_job("absent.npy"), "absent.npy")]:
            run = self.site.jetsum("submit", "--json", self.local_job(text))
            self.assertEqual(run.returncode, 1)
            self.assertIn(cause, run.stderr)
            self.assertIn(cause, json.loads(run.stdout)["error"]["message"])
        self.assertEqual(os.listdir(str(self.site.incoming)), [])

    def test_names_that_are_too_long_for_an_id_are_found_and_told_apart(self):
        site = self.site
        site.start()
        names = ["n" * 245 + ending for ending in ("loose", "dir", "sent", "sent2")]
        site.drop(names[0] + ".yaml", sum_job([0]))
        site.drop(names[1], {"job.yaml": sum_job([1])})
        for value in (2, 3):
            site.ask("submit", "--wait", self.local_job(sum_job([value]), names[value] + ".yaml"))
        self.assertEqual([site.ask("show", name)["result"]["value"] for name in names], [0, 1, 2, 3])
        self.assertIn("there is no job", site.jetsum("show", "n" * 250).stderr)
        again = site.ask("retry", "--wait", names[0])
        self.assertEqual(site.ask("show", names[0]), again)
        (site.incoming / ("m" * 250 + ".yaml")).touch()
        self.assertEqual(site.ask("show", "m" * 250)["status"], "waiting")
        self.assertEqual(site.ask("cancel", "m" * 250)["status"], "cancelled")

    def submit_stopped_half_way(self):
        job = self.local_job(sum_job("{file: x.bin, dtype: u8}"))
        with job.with_name("x.bin").open("wb") as hole:
            hole.truncate(1 << 30)
        submit = subprocess.Popen(self.site.command("jetsum", "submit", job), stderr=subprocess.DEVNULL)
        self.addCleanup(submit.wait)
        self.addCleanup(submit.kill)
        wait_for(lambda: list(self.site.incoming.glob(".submit,*/x.bin")), pause=0.001)
        submit.send_signal(signal.SIGSTOP)
        return submit

    def test_a_submit_that_loses_its_terminal_leaves_nothing(self):
        self.site.drain()
        submit = self.submit_stopped_half_way()
        submit.send_signal(signal.SIGHUP)
        submit.send_signal(signal.SIGCONT)
        self.assertEqual((submit.wait(), os.listdir(str(self.site.incoming))), (1, []))

    def test_the_daemon_clears_up_after_a_submit_only_once_it_is_dead(self):
        site = self.site
        site.drain()
        submit = self.submit_stopped_half_way()
        for name, age in [(".submit,another-machine,busy", 0), (".submit,old", 3600), (".mine", 3600)]:
            (site.incoming / name).mkdir()
            os.utime(str(site.incoming / name), (0, time.time() - age))
        site.drain()
        self.assertEqual(len(list(site.incoming.glob(".submit,*/x.bin"))), 1)
        submit.kill()
        submit.wait()
        site.drain()
        self.assertEqual(sorted(os.listdir(str(site.incoming))), [".mine", ".submit,another-machine,busy"])

    def test_submit_says_when_there_is_no_spool_or_no_daemon(self):
        job = self.local_job(sum_job())
        self.assertIn("there is no spool", self.site.jetsum("submit", job).stderr)
        self.site.drain()
        run = self.site.jetsum("submit", job)
        self.assertEqual((run.returncode, "not running" in run.stderr), (0, True))
        self.assertEqual(self.site.ask("show", "mine")["status"], "waiting")

    def test_waiting_shows_a_progress_bar_on_a_terminal_and_fails_with_the_job(self):
        site = self.site
        site.long_job()
        site.configure(data=[str(site.incoming)])
        site.start()
        job = self.local_job(sum_job("{{file: {}, dtype: u8}}".format(site.incoming / "hole.bin")))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = site.command("jetsum", "submit", "--wait", job)
        with subprocess.Popen(command, stdout=terminal, stderr=terminal) as waiter:
            os.close(terminal)
            shown = b""
            while b"computing [" not in shown:
                shown += os.read(screen, 1000)
            site.jetsum("cancel", "mine")
        self.assertEqual(waiter.returncode, 1)

    def test_retry_of_a_loose_job_finds_its_inputs_in_incoming(self):
        site = self.site
        site.start()
        site.drop("loose.yaml", sum_job("late.npy"))
        self.assert_failed("loose", "io_error")
        site.drop("late.npy", npy([7]))
        result = site.ask("retry", "--wait", "loose")
        self.assertEqual((result["job"], result["result"]["value"]), ("loose", 7))
        self.assertEqual((site.entries("failed"), site.entries("incoming")), (["loose"], ["late.npy"]))
        self.assertIn("there is no job 'other'", site.jetsum("retry", "other").stderr)

    def test_check_reads_inputs_but_runs_nothing(self):
        good = self.local_job("kernel: axpy\na: 1\nx: x.npy\ny: [1]\noutput: out.npy\n")
        torn = self.local_job(sum_job("torn.npy"), "torn.yaml")
        self.local_job(npy([1]), "x.npy")
        self.local_job(npy([1, 2])[:-3], "torn.npy")
        run = subprocess.run(
            [str(BUILD / "bin" / "jetsum"), "check", "--json", str(good), str(torn)], stdout=subprocess.PIPE
        )
        reports = [json.loads(line) for line in run.stdout.decode().splitlines()]
        self.assertEqual((run.returncode, reports[0]["status"], reports[0]["inputs"]), (1, "ok", ["x.npy"]))
        self.assertIn("torn.npy", reports[1]["error"]["message"])
        self.assertFalse(good.with_name("out.npy").exists())

    def test_status_counts_jobs_with_and_without_a_daemon(self):
        site = self.site
        site.start()
        for name, text in [("good", sum_job()), ("bad", "what"), ("long", site.long_job()), ("next", site.long_job())]:
            site.drop(name + ".yaml", text)
        site.wait_until_running("long")
        wait_for(lambda: site.entries("active") == ["long", "next"])
        status = site.ask("status")
        self.assertEqual((status["state"], status["pid"]), ("running", site.daemon.pid))
        self.assertEqual(status["jobs"], {"incoming": 0, "queued": 1, "done": 1, "failed": 1, "set_aside": 0})
        self.assertEqual([site.ask("show", name)["status"] for name in ("long", "next")], ["running", "queued"])
        site.stop()
        self.assertRegex(site.jetsum("status").stdout, r"(?s)jetsumd +stopped.*2 queued, 1 done, 1 failed")

    def test_stats(self):
        self.site.drain()
        self.assertEqual(self.site.ask("stats"), {"kernels": {}})
        runs = [
            {"kernel": "reduce", "backend": "cpu", "kernel_ms": n, "total_ms": 2 * n, "bytes_processed": 3e6 * n}
            for n in range(100, 0, -1)
        ]
        lines = [json.dumps(run) + "\n" for run in runs + [{"kernel": "heat", "backend": "gpu", "kernel_ms": 7}]]
        write(self.site.spool / "timing.jsonl.1", "".join(lines[:30]) + '{"torn\n')
        write(self.site.spool / "timing.jsonl", "".join(lines[30:]))
        reduce = self.site.ask("stats")["kernels"]["reduce"]
        self.assertEqual((reduce["count"], reduce["gb_per_s"]), (100, 3))
        self.assertEqual((reduce["kernel_ms"], reduce["total_ms"]["p95"]), ({"median": 50.5, "p95": 95}, 190))
        self.assertEqual(list(self.site.ask("stats", "--backend", "gpu")["kernels"]), ["heat"])
        self.assertRegex(self.site.jetsum("stats").stdout, r"reduce +100 +0 +50\.5")

    def test_every_command_has_help_and_json(self):
        for command in ("submit", "status", "show", "cancel", "retry", "check", "stats"):
            run = self.site.jetsum(command, "--help")
            self.assertEqual((run.returncode, "--json" in run.stdout), (0, True), command)
            self.assertEqual(self.site.jetsum(command, "--jsno").returncode, 2)


class Reports(SpoolTest):
    def test_each_kernel_run_has_a_record_and_the_log_rotates(self):
        site = self.site
        site.configure(limits={"timing_log": "2K"})
        site.start()
        write(site.spool / "timing.jsonl", '{"torn by a power cut')
        site.drop("first.yaml", sum_job(name="label"))
        wait_for(lambda: (site.spool / "timing.jsonl").read_text().count("\n") == 2)
        record = json.loads((site.spool / "timing.jsonl").read_text().splitlines()[1])
        expected = {"id": "first", "job": "label", "kernel": "reduce", "backend": "cpu", "input_bytes": 24}
        self.assertEqual({key: record[key] for key in expected}, expected)
        for key, milliseconds in site.result("first")["timing"].items():
            self.assertEqual(record[key], milliseconds)
        self.assertAlmostEqual(record["gb_per_s"], 24 / record["kernel_ms"] / 1e6, 5)
        self.assertRegex(site.log(), "first: reduce on the cpu in .*kernel")

        for number in range(20):
            site.drop("job{}.yaml".format(number), sum_job())
        site.result("job19")
        site.stop()
        sizes = [path.stat().st_size for path in site.spool.glob("timing.jsonl*")]
        self.assertEqual((len(sizes), max(sizes) <= 2048), (2, True))

    def test_a_result_s_warnings_are_logged(self):
        self.site.drop("job", {"job.yaml": "kernel: integrate\ny: log.csv", "log.csv": "t,volts\n" + "1,2\n" * 100})
        self.site.drain()
        (warning,) = self.site.result("job")["warnings"]
        self.assertIn("job: " + warning, self.site.log())

    def test_the_service_manager_hears_status_and_watchdog_during_a_long_job(self):
        site = self.site
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(site.folder / "notify"))
            manager.settimeout(30)

            def hear(expected):
                deadline = time.monotonic() + 30
                while not manager.recv(4096).decode().startswith(expected):
                    self.assertLess(time.monotonic(), deadline, expected)

            site.launch(NOTIFY_SOCKET=str(site.folder / "notify"), WATCHDOG_USEC="200000")
            hear("READY=1")
            hear("STATUS=idle")
            site.drop("long.yaml", site.long_job())
            hear("STATUS=running long")
            for _ in range(3):
                hear("WATCHDOG=1")
            site.daemon.terminate()
            hear("STOPPING=1")
        self.assertEqual(site.daemon.wait(30), 0)

    def test_the_demo_runs_every_example(self):
        (self.site.folder / "bin").symlink_to(BUILD / "bin")
        demo = subprocess.run(["packaging/scripts/demo", str(self.site.folder)], stdout=subprocess.PIPE)
        self.assertEqual(demo.returncode, 0, demo.stdout)
        self.assertRegex(demo.stdout.decode(), r"(?s)submit --wait docs/examples/sum.yaml.*jetsum stats.*\nreduce +\d")
