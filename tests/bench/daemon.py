#!/usr/bin/env python3
"""Measures jetsumd with tiny jobs, so that all the time is its own: latency, rate, a long backlog, and its footprint.
Then, with a long job: how soon an urgent one gets through, and what checkpoints cost.

The peer is the plain alternative to a daemon: one `jetsum run` for each job, which syncs nothing.
"""

import argparse
import contextlib
import ctypes
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "end_to_end"))
from spool_harness import BUILD, MEMORY_FOLDER, Site, sum_job, wait_for, write  # noqa: E402

IN_MOVED_TO = 0x80
USUAL_WAITS = {"settle": 1, "patience": 5}


class Bench(Site):
    def __init__(self, parent):
        super().__init__(parent)
        self.configure(waits=USUAL_WAITS, backend="auto", threads=None)
        self.jobs = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def stage(self, count, folder, **keys):
        """Writes jobs whose results are their own numbers."""
        folder.mkdir(parents=True, exist_ok=True)
        names = ["job{}.yaml".format(number) for number in range(self.jobs, self.jobs + count)]
        for number, name in enumerate(names, self.jobs):
            write(folder / name, sum_job([number, 0, 0], **keys))
        self.jobs += count
        return names

    def wait_until_drained(self):
        # Jobs from one clock tick may swap places, so the last name is only a sign that the end is near.
        wait_for((self.spool / "done" / "job{}".format(self.jobs - 1)).exists, seconds=3600, pause=0.002)
        wait_for(lambda: not self.entries("active") + self.entries("incoming"), pause=0.001)

    def check(self):
        wrong = [number for number in range(self.jobs) if self.value("job{}".format(number)) != number]
        if wrong or len(self.entries("done")) != self.jobs:
            sys.exit("wrong or surplus results: {}".format(wrong[:10]))

    def latencies_ms(self, count, pause=0.005, **keys):
        libc = ctypes.CDLL(None)
        events = libc.inotify_init()
        libc.inotify_add_watch(events, bytes(self.spool / "done"), IN_MOVED_TO)
        times = []
        for name in self.stage(count, self.folder / "staged", **keys):
            time.sleep(pause * random.uniform(0.5, 1.5))
            started = time.perf_counter()
            os.rename(str(self.folder / "staged" / name), str(self.incoming / name))
            os.read(events, 4096)
            times.append((time.perf_counter() - started) * 1e3)
        os.close(events)
        return sorted(times)

    def rate(self, count):
        names = self.stage(count, self.folder / "staged")
        started = time.perf_counter()
        for name in names:
            os.rename(str(self.folder / "staged" / name), str(self.incoming / name))
        self.wait_until_drained()
        return count / (time.perf_counter() - started)

    def peer_latency_ms(self, count):
        write(self.folder / "peer.yaml", sum_job())
        times = []
        for _ in range(count):
            started = time.perf_counter()
            subprocess.check_output([str(BUILD / "bin" / "jetsum"), "run", "--json", str(self.folder / "peer.yaml")])
            times.append((time.perf_counter() - started) * 1e3)
        return statistics.median(times)


def status_field(pid, name):
    lines = Path("/proc", str(pid), "status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))


def footprint(pid):
    descriptors = len(os.listdir("/proc/{}/fd".format(pid)))
    return "{:.1f} MB, {} descriptors".format(status_field(pid, "VmRSS") * 1024 / 1e6, descriptors)


def activity(pids):
    """How often the processes have woken, and their CPU time in milliseconds."""
    wakes = sum(status_field(pid, "voluntary_ctxt_switches") for pid in pids)
    return wakes, sum(int(Path("/proc", str(pid), "schedstat").read_text().split()[0]) for pid in pids) / 1e6


def row(measure, figure, note=""):
    print("| {} | {} | {} |".format(measure, figure, note), flush=True)


def measure_speed(parent, where, count):
    with Bench(parent) as bench:
        bench.start()
        times = bench.latencies_ms(300)
        rate = bench.rate(count)
        peer = bench.peer_latency_ms(100)
        bench.check()
    median = statistics.median(times)
    figure = "{:.2f} ms median, {:.2f} ms p95".format(median, times[len(times) * 95 // 100])
    row("rename-in to result, " + where, figure, "`jetsum run`: {:.2f} ms; {:.2f}×".format(peer, peer / median))
    row(
        "tiny jobs, " + where,
        "{:.0f} a second".format(rate),
        "`jetsum run`: {:.0f}; {:.2f}×".format(1e3 / peer, rate * peer / 1e3),
    )


def measure_backlog(count):
    with Bench(MEMORY_FOLDER) as bench:
        bench.stage(count, bench.incoming)
        time.sleep(USUAL_WAITS["settle"])
        started = time.perf_counter()
        bench.launch()
        bench.wait_until_drained()
        seconds = time.perf_counter() - started
        peak = status_field(bench.daemon.pid, "VmHWM") * 1024 / 1e6
        bench.check()
    figure = "{:.2f} s, {:.3f} ms a job".format(seconds, seconds / count * 1e3)
    row("backlog of {:,}, tmpfs".format(count), figure, "supervisor's peak: {:.1f} MB".format(peak))


def measure_footprint(count, rest_seconds=20):
    batch = 1000
    with Bench(MEMORY_FOLDER) as bench:
        bench.start()
        pids = [bench.daemon.pid, bench.worker()]
        bench.rate(batch)
        time.sleep(0.2)
        early = [footprint(pid) for pid in pids]
        while bench.jobs < count:
            bench.rate(batch)
        time.sleep(0.2)
        for name, pid, before in zip(("supervisor", "worker"), pids, early):
            row("{} after {:,} jobs".format(name, bench.jobs), footprint(pid), "after {:,}: {}".format(batch, before))
        before = activity(pids)
        time.sleep(rest_seconds)
        wakes, milliseconds = (now - then for now, then in zip(activity(pids), before))
        row(
            "both, at rest for {} s".format(rest_seconds),
            "{:.1f} ms of CPU".format(milliseconds),
            "{} wake-ups".format(wakes),
        )
        bench.check()


def measure_long_job(parent, cells, seconds):
    """The cost of checkpoints is the time that the job had the worker, less the time that it worked."""
    job = "{{kernel: heat, u: {{f: x * x, from: 0, to: 1, count: {}}}, r: 0.1, steps: 1e15, backend: cpu}}".format(
        cells
    )
    with Bench(parent) as bench:
        bench.start()
        bench.drop("long.yaml", job)
        bench.wait_for_progress("long")
        times = bench.latencies_ms(30, pause=0.2, priority=1)
        figure = "{:.0f} ms median, {:.0f} ms at most".format(statistics.median(times), times[-1])
        row("urgent job beside heat of {:,} cells, disk".format(cells), figure)
        steps = bench.wait_for_progress("long") * 1e15 / 6 * seconds
        bench.jetsum("cancel", "long")

        (bench.folder / "staged").rmdir()
        bench.drop("timed.yaml", job.replace("1e15", str(int(steps))))
        started = time.perf_counter()
        saves = set()
        while not bench.result_folder("timed"):
            with contextlib.suppress(FileNotFoundError):
                saves.add(bench.checkpoint("timed").stat().st_mtime_ns)
            time.sleep(0.002)
        elapsed_ms = (time.perf_counter() - started) * 1e3
        own_ms = bench.result("timed")["timing"]["total_ms"]
    figure = "{:.2f}% of {:.0f} s".format(100 * (elapsed_ms - own_ms) / elapsed_ms, elapsed_ms / 1e3)
    row("its checkpoints, and all else but its own work", figure, "{} checkpoints".format(len(saves)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100000, help="the size of the backlog and of the long run")
    parser.add_argument("--disk", default=str(BUILD), help="a folder on the disk to be measured")
    options = parser.parse_args()
    print("| jetsumd | Measured | Beside it |\n|---|---|---|")
    measure_speed(MEMORY_FOLDER, "tmpfs", 3000)
    measure_speed(options.disk, "disk", 1000)
    measure_backlog(options.jobs // 10)
    measure_backlog(options.jobs)
    measure_footprint(options.jobs)
    measure_long_job(options.disk, 10**5, 40)
    measure_long_job(options.disk, 10**6, 40)


if __name__ == "__main__":
    main()
