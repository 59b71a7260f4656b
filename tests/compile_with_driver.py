#!/usr/bin/env python3
"""Compiles a module with the 418 driver's PTX compiler. It takes ptxas's options and prints as ptxas does, and then the
processor time that it took."""

import argparse
import ctypes
import os
import sys
import time
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="it always is")
    parser.add_argument("--gpu-name", required=True)
    parser.add_argument("--output-file", help="nothing is written")
    parser.add_argument("module", type=Path)
    options = parser.parse_args()

    library = ctypes.CDLL(os.path.join(os.environ["JETSUM_CACHE"], "driver-418", "libnvidia-ptxjitcompiler.so.1"))
    text = options.module.read_bytes()
    machine = "32" if b".address_size 32" in text else "64"
    flags = [flag.encode() for flag in ("--verbose", "--gpu-name=" + options.gpu_name, "--machine=" + machine)]
    compiler = ctypes.c_void_p()
    start = time.process_time()
    status = library.nvPTXCompilerCreate(ctypes.byref(compiler), ctypes.c_size_t(len(text)), text)
    status = status or library.nvPTXCompilerCompile(compiler, len(flags), (ctypes.c_char_p * len(flags))(*flags))
    seconds = time.process_time() - start

    for log in ("Info", "Error"):
        size = ctypes.c_size_t()
        getattr(library, "nvPTXCompilerGet{}LogSize".format(log))(compiler, ctypes.byref(size))
        words = ctypes.create_string_buffer(size.value + 1)
        getattr(library, "nvPTXCompilerGet{}Log".format(log))(compiler, words)
        print(words.value.decode(errors="replace"))
    if status != 0:
        sys.exit("{}: the driver's compiler fails with status {}".format(options.module, status))
    print("compiled in {:.3f} s".format(seconds))


if __name__ == "__main__":
    main()
