#!/usr/bin/env python3
"""Lists the loops of each kernel in a PTX file, as a TX2 (sm_62) would run them.

For each innermost loop that touches global memory: its instructions, those among them that run at the FP64 rate,
the bytes that one thread moves to and from global memory, and instructions per byte. In a loop that counts with
atomics, "at least" leaves out the detours on the way to them: for a histogram, a value next to an edge or out of range.
It needs a ptxas and an nvdisasm that know sm_62 on the PATH; `make bench-loops` provides them.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

ACCESS_BYTES = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}
SLOW = re.compile(r"D(ADD|MUL|FMA|SETP|SET|MNMX)\b|(F2F|F2I|I2F)\S*64")


def disassemble(ptx):
    with tempfile.NamedTemporaryFile() as cubin:
        subprocess.check_call(["ptxas", "-arch", "sm_62", ptx, "-o", cubin.name])
        return subprocess.check_output(["nvdisasm", "-c", cubin.name], universal_newlines=True)


def parse(listing):
    """Its operations, and the spans that its backward and its forward branches pass over."""
    operations, labels, branches = [], {}, []
    for line in listing.splitlines():
        label = re.match(r"(\.L\w+):", line)
        instruction = re.match(r"\s+/\*\w+\*/\s+\{?\s*(@!?P\w\s+)?([A-Z]\S*)(?:.*(\.L\w+))?", line)
        if label:
            labels[label.group(1)] = len(operations)
        elif instruction and not instruction.group(2).startswith("NOP"):
            operations.append(instruction.group(2).rstrip(";"))
            if instruction.group(3) and operations[-1].startswith(("BRA", "SYNC")):
                branches.append((len(operations), instruction.group(3), bool(instruction.group(1))))
    loops = [(labels[label], past) for past, label, _ in branches if labels[label] < past - 1]
    skips = [(past, labels[label]) for past, label, is_conditional in branches if is_conditional]
    return operations, loops, [(first, past) for first, past in skips if first < past]


def innermost_loops(listing):
    """Each as its operations, and how many of them it always runs. A kernel with no loop counts as one. So does an
    outer loop that moves 16 bytes at a time, without the loops inside it."""
    operations, loops, skips = parse(listing)
    counts_nothing = [(first, past) for first, past in skips if not has_atomics(operations[first:past])]
    for start, end in loops or [(0, len(operations))]:
        nested = [other for other in loops if other != (start, end) and start <= other[0] and other[1] <= end]
        own = outside(range(start, end), nested)
        if not nested or any(global_bytes(operations[at]) == 16 for at in own):
            loop = [operations[at] for at in own]
            detours = [span for span in counts_nothing if start <= span[0] and has_atomics(loop)]
            yield loop, len(outside(own, detours))


def has_atomics(operations):
    return any(operation.startswith(("ATOM", "RED")) for operation in operations)


def outside(places, spans):
    return [at for at in places if not any(first <= at < past for first, past in spans)]


def global_bytes(operation):
    name, *modifiers = operation.split(".")
    if name not in ("LDG", "STG", "LD", "ST"):
        return 0
    return next((ACCESS_BYTES[modifier] for modifier in modifiers if modifier in ACCESS_BYTES), 4)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ptx", nargs="+")
    parser.add_argument("--least-bytes", type=int, default=16, help="leave out loops that move fewer (default 16)")
    options = parser.parse_args()
    print("| Module | Kernel | Instructions | at least | at FP64 rate | Bytes | Per byte | at least |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for ptx in options.ptx:
        parts = re.split(r"^\.text\.(\w+):$", disassemble(ptx), flags=re.MULTILINE)
        for kernel, listing in sorted(zip(parts[1::2], parts[2::2])):
            for loop, fewest in innermost_loops(listing):
                moved = sum(map(global_bytes, loop))
                slow = sum(1 for operation in loop if SLOW.match(operation))
                if moved >= max(options.least_bytes, 1):
                    row = Path(ptx).stem, kernel, len(loop), fewest, slow, moved, len(loop) / moved, fewest / moved
                    print("| {} | {} | {} | {} | {} | {} | {:.2f} | {:.2f} |".format(*row))


if __name__ == "__main__":
    main()
