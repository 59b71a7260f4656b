#!/usr/bin/env python3
"""Usage: run.py PATTERN PROGRAM...
Runs each GPU benchmark with the TX2's PTX, on the whole GPU and then on two SMs. Each run's own table goes to standard
error as it comes, and one table of both to standard output."""

import os
import re
import subprocess
import sys

WHOLE = {"JETSUM_PTX": "sm_62", "JETSUM_BENCH_SMS": "all"}
TWO_SMS = {"JETSUM_PTX": "sm_62", "JETSUM_BENCH_SMS": "2"}
WHOLE_COLUMNS = ["Work", "jetsum, ms", "Share of the limit", "Peer", "Peer, ms", "Ratio", "Target"]


def rows_of(program, pattern, settings):
    process = subprocess.Popen([program, pattern], env=dict(os.environ, **settings), stdout=subprocess.PIPE)
    lines = []
    for line in process.stdout:
        sys.stderr.buffer.write(line)
        sys.stderr.flush()
        if line.startswith(b"| "):
            lines.append([cell.strip() for cell in line.decode().split("|")[1:-1]])
    if process.wait() != 0:
        sys.exit("{} failed with {}".format(program, settings))
    return [dict(zip(lines[0], cells)) for cells in lines[1:]]


def name_of(row):
    """Its work, without the memory that it took, which may differ between the two runs."""
    return re.sub(r"; \d+ MiB of scratch|, in [\d.]+ fields", "", row["Work"]), row["Peer"]


def main(pattern, *programs):
    table = [WHOLE_COLUMNS + ["Two SMs, GB/s", "Peer on two SMs, GB/s", "Two SMs, ratio"]]
    table.append(["---"] * len(table[0]))
    for program in programs:
        whole, two_sms = (rows_of(program, pattern, settings) for settings in (WHOLE, TWO_SMS))
        confined = {name_of(row): row for row in two_sms}
        for row in whole:
            table.append([row.get(column, "") for column in WHOLE_COLUMNS])
            table[-1] += [confined.get(name_of(row), {}).get(column, "") for column in ("GB/s", "Peer, GB/s", "Ratio")]
    sys.stdout.buffer.write("".join("\n| {} |".format(" | ".join(cells)) for cells in table).encode() + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
