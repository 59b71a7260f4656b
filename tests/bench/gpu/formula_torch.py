#!/usr/bin/env python3
"""Usage: formula_torch.py LIBRARY
Times formulas on the GPU in turns with torch.compile, on the same tensors, each with its wait."""

import ctypes
import statistics
import sys
import time

import torch

COUNT = 2**28
F32, CUDA, GPU, SUM, MEAN = 9, 1, 2, 1, 6


class Array(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("dtype", ctypes.c_int32), ("location", ctypes.c_int32)]
    _fields_ += [("rank", ctypes.c_int32), ("shape", ctypes.c_int64 * 4), ("strides", ctypes.c_int64 * 4)]


class Options(ctypes.Structure):
    _fields_ = [("struct_size", ctypes.c_size_t), ("backend", ctypes.c_int32), ("unset", ctypes.c_int32 * 5)]


class Jetsum:
    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.library.jetsum_last_error.restype = ctypes.c_char_p
        self.context = ctypes.c_void_p()
        self.call("context_create", ctypes.byref(Options(ctypes.sizeof(Options), GPU)), ctypes.byref(self.context))

    def call(self, name, *arguments):
        if getattr(self.library, "jetsum_" + name)(*arguments) != 0:
            sys.exit(self.library.jetsum_last_error().decode())

    def reduction(self, op, text, **tensors):
        formula, view, number = ctypes.c_void_p(), Array(), (ctypes.c_double * 3)()
        self.call("formula_parse", text.encode(), None, ctypes.byref(formula))
        for name, tensor in tensors.items():
            array = Array(tensor.data_ptr(), F32, CUDA, 1, (len(tensor),))
            self.call("formula_bind", formula, name.encode(), ctypes.byref(array))
        self.call("formula_view", formula, 0, ctypes.byref(view))

        def run():
            self.call("reduce", self.context, op, ctypes.byref(view), None, number)
            return number[0]

        return run


def elapsed_ms(action):
    start = time.perf_counter()
    action()
    return 1e3 * (time.perf_counter() - start)


def compare(work, target, ours, function, a, b):
    compiled = torch.compile(function)

    def peer():
        result = compiled(a, b)
        torch.cuda.synchronize()
        return result

    first = elapsed_ms(peer)
    if abs(ours() / peer().item() - 1) > 1e-4:
        sys.exit(work + ": jetsum and torch disagree")
    our_ms, peer_ms = map(statistics.median, zip(*[(elapsed_ms(ours), elapsed_ms(peer)) for _ in range(101)]))
    missed = ", missed" if peer_ms / our_ms < target else ""
    cells = work, our_ms, peer_ms, peer_ms / our_ms, target, missed, first / 1e3
    print("| {} | {:.3f} | {:.3f} | {:.3f} | {}{} | {:.2f} |".format(*cells), flush=True)


def main(library):
    a, b = torch.rand(2, COUNT, device="cuda")
    torch.cuda.synchronize()
    jetsum = Jetsum(library)
    print("\n{}, PyTorch {}\n".format(torch.cuda.get_device_name(), torch.__version__))
    print("| Work | jetsum, ms | torch.compile, ms | Ratio | Target | Its first call, s |\n|---|--:|--:|--:|--:|--:|")
    distance = jetsum.reduction(MEAN, "abs(a - b)", a=a, b=b)
    compare("mean of abs(a - b)", 1, distance, lambda a, b: (a - b).abs().mean(), a, b)
    wave = jetsum.reduction(SUM, "exp(-a^2)*sin(3*b)", a=a, b=b)
    compare("sum of exp(-a^2)*sin(3*b)", 0.9, wave, lambda a, b: (torch.exp(-a * a) * torch.sin(3 * b)).sum(), a, b)


if __name__ == "__main__":
    main(*sys.argv[1:])
