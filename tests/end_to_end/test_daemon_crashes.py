"""Every accepted job ends with exactly one whole result, whatever is killed and whenever the power goes."""

import os
import random
import shutil
import signal
import struct
import subprocess
import time

from jobs import BUILD, npy, simulated
from spool_harness import SpoolTest, recorder, sum_job, wait_for, write

# Under the sanitizers a start is slow, and a sample of the kills reaches the same code.
STRIDE = 5 if os.environ.get("JETSUM_TEST_SANITIZED") == "1" else 1


def axpy_folder(factor):
    job = "kernel: axpy\na: {}\nx: x.npy\ny: x.npy\noutput: out.npy\n".format(factor)
    return {"job.yaml": job, "x.npy": npy([1] * 500)}


class Kills(SpoolTest):
    def drop_job(self, number):
        """A loose job, a folder with an output, and a bad job, in turn."""
        name = "job{}".format(number)
        if number % 3 == 1:
            self.site.drop(name, axpy_folder(number))
        else:
            self.site.drop(name + ".yaml", sum_job([number, 1]) if number % 3 == 0 else "kernel: none")

    def assert_one_whole_result_each(self, count):
        site = self.site
        self.assertEqual(site.entries("done"), sorted("job{}".format(n) for n in range(count) if n % 3 != 2))
        self.assertEqual(site.entries("failed"), sorted("job{}".format(n) for n in range(count) if n % 3 == 2))
        self.assertEqual(os.listdir(str(site.incoming)) + site.entries("active"), [])
        for number in range(count):
            name = "job{}".format(number)
            folder = site.result_folder(name)
            files = sorted(entry for entry in os.listdir(str(folder)) if not entry.startswith(".ticket,"))
            if number % 3 == 1:
                self.assertEqual(files, ["inputs", "job.yaml", "out.npy", "result.json"])
                self.assertEqual((folder / "out.npy").read_bytes()[-4000:], npy([number + 1] * 500)[-4000:])
                self.assertEqual(site.result(name)["status"], "ok")
                continue
            self.assertEqual(files, [name + ".yaml", "result.json"])
            if number % 3 == 0:
                self.assertEqual(site.value(name), number + 1)
            else:
                self.assert_failed(name, "invalid_job")

    def test_two_hundred_kills_at_seeded_random_moments(self):
        site = self.site
        site.configure(limits={"attempts": 100}, waits={"settle": 0})
        chance = random.Random(8)
        site.start()
        jobs = 0
        kills_amid_work = 0
        for _ in range(0, 200, STRIDE):
            is_starting = site.daemon.poll() is not None
            if is_starting:
                site.launch()
            kills_worker = chance.random() < 0.5
            waits_for_work = kills_worker or chance.random() < 0.8  # the others may fall in start-up and recovery
            worker = wait_for(site.worker, "a worker", pause=0.002) if waits_for_work else None
            for _ in range(6):
                self.drop_job(jobs)
                jobs += 1
            if waits_for_work:
                wait_for(lambda: len(site.entries("active") + site.entries("incoming")) < 6, pause=0.0002)
            time.sleep(chance.uniform(0, 0.001 if waits_for_work else 0.01))
            kills_amid_work += bool(site.entries("active") + site.entries("incoming"))
            if kills_worker:
                os.kill(worker, signal.SIGKILL)
                wait_for(lambda worker=worker: site.worker() != worker, pause=0.001)
            else:
                site.kill()
        site.kill()
        self.assertEqual(site.drain(), 0)
        self.assert_one_whole_result_each(jobs)
        self.assertGreater(kills_amid_work, 20 // STRIDE)

    def test_a_kill_before_each_step_on_the_file_system(self):
        site = self.site
        site.configure(waits={"settle": 0})
        steps = site.folder / "steps"
        for step in range(1, 1000, STRIDE):
            shutil.rmtree(str(site.spool), ignore_errors=True)
            write(steps, "")
            self.drop_job(0)
            self.drop_job(1)
            if site.drain(**recorder(log=steps, kill_at=step)) != 0:
                self.assertEqual(site.drain(), 0)
            self.assert_one_whole_result_each(2)
            if "killed" not in steps.read_text():
                break
        self.assertGreater(step, 30)

    def test_a_job_that_keeps_killing_the_worker_fails_and_the_rest_go_on(self):
        site = self.site
        site.start()
        site.drop("poison.yaml", site.long_job())
        for deaths in range(3):
            wait_for(
                lambda deaths=deaths: list((site.spool / "active/poison").glob(".attempt,{},*".format(deaths + 1)))
            )
            if deaths == 2:
                site.drop("bystander.yaml", sum_job())
            os.kill(site.worker(), signal.SIGKILL)
        self.assert_failed("poison", "internal", "after 3 tries; on the last, the worker was killed by signal 9")
        self.assertEqual(site.value("bystander"), 6)

    def test_attempts_that_a_power_cut_ended_are_not_held_against_a_job(self):
        site = self.site
        site.drain()
        with open("/proc/sys/kernel/random/boot_id") as boot:
            boots = {"unlucky": "an-earlier-boot", "guilty": boot.read().strip()}
        for sequence, (name, boot) in enumerate(boots.items(), 1):
            ticket = site.spool / "active" / name
            ticket.mkdir()
            write(ticket / (name + ".yaml"), sum_job())
            write(ticket / "result.json", '{"torn')
            for mark in [".ticket,{},0,{},".format(sequence, name)] + [
                ".attempt,{},{}".format(n, boot) for n in range(20)
            ]:
                (ticket / mark).touch()
        site.drain()
        self.assertEqual(site.value("unlucky"), 6)
        self.assert_failed("guilty", "internal", "20 times")

    def test_a_killed_daemon_takes_its_worker_along(self):
        self.site.start()
        self.site.drop("long.yaml", self.site.long_job())
        self.site.wait_until_running("long")
        self.site.kill()
        wait_for(lambda: self.site.ask("status")["state"] == "stopped", "the worker letting go of the lock")


class PowerLoss(SpoolTest):
    """What is not synced may be lost in any order, so each rename must find what it relies on already synced."""

    def assert_synced_before(self, steps, commit):
        """All that was written in the folder that `commit` moves, and all its entries."""
        folder = commit[1]
        unsynced = set()
        for verb, path, *target in steps[: steps.index(commit)]:
            if verb == "sync":
                unsynced.discard(path)
            elif verb in ("write", "mkdir"):
                unsynced |= {path, os.path.dirname(path)}
            elif verb == "rename":
                unsynced |= {os.path.dirname(target[0])} | ({target[0]} if path in unsynced else set())
                unsynced.discard(path)
        self.assertEqual([path for path in unsynced if (path + "/").startswith(folder + "/")], [])

    def test_the_daemon_syncs_in_the_right_order(self):
        self.site.drop("loose.yaml", sum_job())
        self.site.drop("folder", axpy_folder(2))
        self.site.drop("bad.yaml", "kernel: none")
        steps = self.steps_of(self.site.drain)
        for name, job_file, entry, kept_as, outcome in [
            ("loose", "loose.yaml", "loose.yaml", "loose.yaml", "done"),
            ("folder", "folder/job.yaml", "folder", "inputs", "done"),
            ("bad", "bad.yaml", "bad.yaml", "bad.yaml", "failed"),
        ]:
            ticket = "active/" + name
            accept = ("rename", "incoming/" + entry, ticket + "/" + kept_as)
            publish = ("rename", ticket, outcome + "/" + name)
            self.assert_in_order(steps, ("mkdir", ticket), ("sync", ticket), ("sync", "active"), accept)
            self.assert_in_order(steps, ("sync", "incoming/" + job_file), accept)
            self.assert_in_order(steps, accept, ("sync", ticket), ("sync", "incoming"), publish)
            self.assert_in_order(steps, ("write", ticket + "/result.json"), publish)
            self.assert_synced_before(steps, publish)
            self.assertEqual(steps[steps.index(publish) + 1 :][:2], [("sync", outcome), ("sync", "active")])
        self.assert_in_order(steps, ("sync", "active/folder/inputs/x.npy"), ("rename", "active/folder", "done/folder"))

    def test_submit_syncs_everything_before_it_delivers(self):
        site = self.site
        site.drain()
        (site.folder / "data").mkdir()
        write(site.folder / "data" / "x.npy", npy([1]))
        write(site.folder / "job.yaml", sum_job("data/x.npy"))
        steps = self.steps_of(lambda **environment: site.jetsum("submit", site.folder / "job.yaml", **environment))
        deliver = next(step for step in steps if step[0] == "rename")
        self.assert_in_order(steps, ("write", deliver[1] + "/data/x.npy"), deliver, ("sync", "incoming"))
        self.assert_synced_before(steps, deliver)


class GpuFaults(SpoolTest):
    """On simulated boards. Each process counts its own launches, so a fault can spare the probe."""

    def start(self, fault, board="tx2"):
        self.site.configure(backend="auto")
        self.site.start(**simulated(board, fault))

    def sum_in_a_buffer(self, name):
        """Smaller inputs are copied in any memory mode."""
        count = 1 << 20
        job = sum_job("{file: x.bin, dtype: f64}", backend="gpu")
        self.site.drop(name, {"job.yaml": job, "x.bin": struct.pack("<d", 1) * count})
        self.assertEqual(self.site.value(name), count)

    def test_jobs_run_on_a_healthy_gpu_without_copies(self):
        self.start("")
        self.sum_in_a_buffer("job")
        record = self.site.timings(1)[0]
        self.assertEqual((record["backend"], record["bytes_to_device"]), ("gpu", 0))
        self.assertIn("with managed memory", self.site.log())
        self.assertNotIn("probe", self.site.log())

    def test_after_a_fault_the_worker_is_replaced_and_the_job_runs_again(self):
        self.start("sticky:60")
        first_worker = self.site.worker()
        for number in range(60):
            self.site.drop("job{}.yaml".format(number), sum_job([number], backend="gpu"))
        for number in range(60):
            result = self.site.result("job{}".format(number))
            self.assertEqual((result.get("backend"), result.get("result")), ("gpu", {"value": number}), result)
        self.assertRegex(self.site.log(), r"the GPU faulted .* during job\d+, which will run again")
        self.assertNotEqual(self.site.worker(), first_worker)

    def test_a_worker_whose_job_fell_back_to_the_cpu_is_replaced_too(self):
        site = self.site
        self.start("sticky:20", "orin")
        site.drop("x.bin", bytes(7 << 20))
        first_worker = site.worker()
        for number in range(20):
            site.drop("job{}.yaml".format(number), "kernel: reduce\nx: {file: x.bin, dtype: f32}")
            result = site.result("job{}".format(number))
            if result["backend"] == "cpu":
                break
        self.assertEqual((result["status"], result["backend"], number > 0), ("ok", "cpu", True))
        site.drop("next.yaml", sum_job(backend="gpu"))
        self.assertEqual(site.result("next")["backend"], "gpu")
        self.assertNotEqual(site.worker(), first_worker)
        self.assertNotIn("will run again", site.log())

    def test_a_failed_probe_drops_to_staged_device_memory(self):
        self.start("stale_managed")
        self.sum_in_a_buffer("job")
        self.assertGreater(self.site.timings(1)[0]["bytes_to_device"], 0)
        self.assertIn("staged device memory is used", self.site.jetsum("status").stdout)

        os.kill(self.site.worker(), signal.SIGKILL)
        wait_for(lambda: "while no job ran" in self.site.log())
        self.sum_in_a_buffer("again")
        self.assertEqual(self.site.log().count("failed its probe"), 1)

    def test_a_gpu_that_fails_in_every_mode_is_not_used(self):
        self.start("sticky:1")
        self.site.drop("either.yaml", sum_job())
        self.site.drop("insists.yaml", sum_job(backend="gpu"))
        self.assertEqual(self.site.result("either")["backend"], "cpu")
        self.assert_failed("insists", "no_gpu", "failed its probe")


class LateDriver(SpoolTest):
    def start_without_driver(self):
        self.driver = self.site.folder / "driver"
        self.site.configure(backend="auto")
        # The toolkit's stub comes first on the path, so that the machine's own driver is not found either.
        self.driver.mkdir()
        write(self.driver / "stub.c", "int cuInit(unsigned flags) { return 34; }")
        subprocess.check_call(["cc", "-shared", "-fPIC", "stub.c", "-o", "libcuda.so.1"], cwd=str(self.driver))
        self.site.start(**dict(simulated("orin"), LD_LIBRARY_PATH=str(self.driver)))
        self.assertIn("no GPU", self.site.log())

    def install_driver(self):
        self.driver.rename(self.driver.with_name("stub"))
        self.driver.symlink_to(BUILD / "simulator")

    def test_a_job_that_asks_for_the_gpu_has_it_looked_for(self):
        site = self.site
        self.start_without_driver()
        worker = site.worker()
        site.drop("early.yaml", sum_job(backend="gpu"))
        self.assert_failed("early", "no_gpu")
        self.assertEqual(site.worker(), worker)
        self.install_driver()
        site.drop("late.yaml", sum_job(backend="gpu"))
        self.assertEqual((site.value("late"), site.result("late")["backend"]), (6, "gpu"))

    def test_it_is_found_unasked_and_a_long_job_moves_to_the_new_worker(self):
        site = self.site
        self.start_without_driver()
        site.drop("long.yaml", "{kernel: heat, u: [0, 1, 0], r: 0.1, steps: 1e15, backend: cpu}")
        site.wait_for_progress("long")
        self.install_driver()
        wait_for(lambda: "long goes on from its checkpoint" in site.log())
        self.assertRegex(site.log(), "jobs run on .* with mapped memory\n.*long goes on")
