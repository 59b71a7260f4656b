#!/usr/bin/env python3
"""Times `jetsum run` on CSV files beside numpy.loadtxt and pandas.read_csv, and on WAV files beside the same samples as
raw data, and prints the tables of docs/benchmarks.md.

Each side is a fresh process that loads the file and sums it. jetsum's time is the whole process; a peer's is its
reading call alone. The sums are compared before any time counts.
"""

import argparse
import datetime
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

MB = 10**6
PEER = """
import json, sys, time, numpy
start = time.perf_counter()
array = numpy.loadtxt(sys.argv[1], **json.loads(sys.argv[2]))
print(json.dumps({"seconds": time.perf_counter() - start, "sum": float(array.sum()), "bytes": array.nbytes}))
"""
PANDAS = """
import json, sys, time, pandas
start = time.perf_counter()
table = pandas.read_csv(sys.argv[1], parse_dates=["time"])
seconds = time.perf_counter() - start
times = (table.pop("time") - pandas.Timestamp(0)).dt.total_seconds()
print(json.dumps({"seconds": seconds, "sum": float(times.sum() + table.sum().sum()), "version": pandas.__version__}))
"""


def layouts():
    """For each: its name, a header, a block of rows, jetsum's keys and loadtxt's."""
    generator = random.Random(1)
    values = [[generator.gauss(10, 100) for _ in range(4)] for _ in range(5000)]

    def block(row_format):
        return "".join(row_format.format(*row) for row in values).encode()

    commas = {"delimiter": ","}
    return [
        ("4 columns, 4 decimals", b"", block("{:.4f},{:.4f},{:.4f},{:.4f}\n"), {}, commas),
        ("4 columns, 19 digits", b"", block("{:.18e},{:.18e},{:.18e},{:.18e}\n"), {}, commas),
        ("1 column of integers", b"", block("{:.0f}\n"), {}, commas),
        (
            "1 column of a log, CRLF",
            b"time,volts,amps,site\r\n",
            block("2024-03-01 12:00:00,{:.3f},{:.3f},north\r\n"),
            {"column": "volts"},
            dict(commas, skiprows=1, usecols=1),
        ),
    ]


def measure(command):
    """The JSON that a command prints, its seconds, and its peak resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status != 0:
        sys.exit(f"{command[0]} failed: {output.decode()}")
    return json.loads(output), time.perf_counter() - start, usage.ru_maxrss * 1024


def compare(jetsum, folder, layout, size, repeats):
    name, header, block, keys, peer_keys = layout
    table, job = folder / "table.csv", folder / "job.yaml"
    with table.open("wb") as file:
        file.write(header)
        for _ in range(round(size / len(block))):
            file.write(block)
    job.write_text(json.dumps({"kernel": "reduce", "op": "sum", "x": dict(keys, file=table.name)}))
    ours, theirs = [], []
    for _ in range(repeats):
        reply, seconds, memory = measure([jetsum, "run", "--json", "--backend", "cpu", str(job)])
        peer, _, _ = measure([sys.executable, "-c", PEER, str(table), json.dumps(peer_keys)])
        if not math.isclose(reply["result"]["value"], peer["sum"], rel_tol=1e-10):
            sys.exit(f"{name}: the sums differ: {reply['result']['value']} and {peer['sum']}")
        ours.append(seconds)
        theirs.append(peer["seconds"])
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(
        f"| {name} | {table.stat().st_size / MB:.0f} MB | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}× "
        f"| {peer['bytes'] / MB:.0f} MB | {memory / MB:.0f} MB |",
        flush=True,
    )


def sum_with_jetsum(jetsum, folder, array):
    """The sum, and the seconds that the whole process took."""
    job = folder / "job.yaml"
    job.write_text(json.dumps({"kernel": "reduce", "op": "sum", "x": array}))
    reply, seconds, _ = measure([jetsum, "run", "--json", "--backend", "cpu", str(job)])
    return reply["result"]["value"], seconds


def compare_times(jetsum, folder, size, repeats):
    generator = random.Random(2)
    moment = datetime.datetime(2024, 3, 1)
    with (folder / "log.csv").open("w") as file:
        written = file.write("time,volts,amps\n")
        while written < size:
            moment += datetime.timedelta(milliseconds=250)
            stamp = moment.isoformat(timespec="milliseconds")
            written += file.write(f"{stamp},{generator.uniform(11, 14):.3f},{generator.uniform(-2, 2):.3f}\n")
    ours, theirs = [], []
    for _ in range(repeats):
        total, seconds = sum_with_jetsum(jetsum, folder, {"file": "log.csv", "column": ["time", "volts", "amps"]})
        peer, _, _ = measure([sys.executable, "-c", PANDAS, str(folder / "log.csv")])
        if not math.isclose(total, peer["sum"], rel_tol=1e-12):
            sys.exit(f"times: the sums differ: {total} and {peer['sum']}")
        ours.append(seconds)
        theirs.append(peer["seconds"])
    print_pair(
        "ISO times and 2 columns", written, f"pandas {peer['version']}, `read_csv` with `parse_dates`", ours, theirs
    )


def compare_sound(jetsum, folder, size, repeats):
    block = os.urandom(MB)
    with wave.open(str(folder / "sound.wav"), "wb") as sound, (folder / "sound.bin").open("wb") as raw:
        sound.setparams((2, 2, 48000, 0, "NONE", ""))
        for _ in range(round(size / MB)):
            sound.writeframesraw(block)
            raw.write(block)
    arrays = ["sound.wav", {"file": "sound.bin", "dtype": "i16"}]
    runs = [[sum_with_jetsum(jetsum, folder, array) for array in arrays] for _ in range(5 * repeats)]
    if len({total for pair in runs for total, _ in pair}) != 1:
        sys.exit("WAV: the sums differ")
    print_pair(
        "16-bit stereo WAV",
        size,
        "jetsum, on the same samples as raw data",
        *zip(*[(one[1], other[1]) for one, other in runs]),
    )


def print_pair(name, size, peer, ours, theirs):
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(
        f"| {name} | {size / MB:.0f} MB | {ours:.3f} s | {peer} | {theirs:.3f} s | {theirs / ours:.2f}× |", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jetsum", help="the program to time")
    parser.add_argument("--megabytes", type=float, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-large", action="store_true", help="leave out the file of ten times that size")
    arguments = parser.parse_args()
    # A child's peak memory starts from its parent's, so this process stays clear of NumPy.
    version = subprocess.check_output([sys.executable, "-c", "import numpy; print(numpy.__version__)"]).decode().strip()
    print(f"NumPy {version}; medians of {arguments.repeats}; files in the page cache\n")
    print("| CSV file | Size | jetsum | numpy.loadtxt | Ratio | Array | jetsum's peak memory |\n" + "|---" * 7 + "|")
    cases = [(layout, arguments.megabytes) for layout in layouts()]
    if not arguments.no_large:
        cases.append((cases[0][0], 10 * arguments.megabytes))
    with tempfile.TemporaryDirectory() as folder:
        for layout, megabytes in cases:
            compare(arguments.jetsum, Path(folder), layout, megabytes * MB, arguments.repeats)
        print("\n| File | Size | jetsum | Peer | Its time | Ratio |\n" + "|---" * 6 + "|")
        for comparison in (compare_times, compare_sound):
            comparison(arguments.jetsum, Path(folder), arguments.megabytes * MB, arguments.repeats)


if __name__ == "__main__":
    main()
