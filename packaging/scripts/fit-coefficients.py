#!/usr/bin/env python3
"""Prints libcore/expression/math/coefficients.hpp, before clang-format. It needs mpmath.

Each polynomial interpolates its function at Chebyshev's nodes, which is within a few bits of the best possible. It
has the lowest degree at which its error, times the weight that it has in the result, is under a tolerance.
"""

import struct

import mpmath as mp

mp.mp.dps = 60
HALF = mp.mpf(1) / 2
BITS = {"f32": 24, "f64": 53}


def interpolant(function, low, high, count):
    nodes = [(low + high) / 2 + (high - low) / 2 * mp.cospi((index + HALF) / count) for index in range(count)]
    nodes = [node + mp.mpf(10) ** -12 for node in nodes]  # so that none is at 0, where many of these are 0 / 0
    powers = mp.matrix([[node**power for power in range(count)] for node in nodes])
    return list(mp.lu_solve(powers, mp.matrix([function(node) for node in nodes])))


def fit(function, low, high, tolerance):
    low, high = mp.mpf(low), mp.mpf(high)
    samples = [(x, function(x)) for x in mp.linspace(low + 1e-9, high, 100)]
    for count in range(2, 40):
        coefficients = interpolant(function, low, high, count)[::-1]
        if all(abs(mp.polyval(coefficients, x) - value) < tolerance for x, value in samples):
            return coefficients
    raise ValueError("no polynomial is close enough")


def literal(value, dtype):
    if dtype == "f32":
        return f"{struct.unpack('f', struct.pack('f', value))[0]:#.9g}F"
    return repr(float(value))


def polynomial(name, meaning, function, interval, weight, dtypes=("f32", "f64")):
    print(f"\n// {meaning}")
    for dtype in dtypes:
        coefficients = fit(function, *interval, mp.mpf(2) ** -BITS[dtype] / 5 / weight)
        print(f"inline constexpr {dtype} {name}_{dtype}[] = {{{', '.join(literal(c, dtype) for c in coefficients)}}};")


def odd_rest(function):
    """P, where function(x) = x + x^3 P(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def exp_rest(x):
    return (mp.expm1(x) - x) / x**2


def scaled_erfc(t):
    x = 3 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x) - 1


def stirling_rest(z):
    x = 1 / mp.sqrt(z)
    return (mp.loggamma(x) - (x - HALF) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x


def hankel_amplitude(order, t):
    x = 6 / (t + 1)
    return mp.hankel1(order, x) * mp.expjpi(order * HALF + HALF / 2) * mp.expj(-x) * mp.sqrt(mp.pi * x / 2)


def print_bessel(order):
    def near(t):
        x = mp.sqrt(4 * (t + 1))
        return (mp.besselj(order, x) / x**order - HALF**order) / x**2

    start = "1" if order == 0 else "x/2"
    power = order + 2
    name = f"j{order}"
    polynomial(f"{name}_near", f"{name}(x) = {start} + x^{power} P(x^2/4 - 1), up to 3", near, (-1, 1.25), 9, ["f64"])
    amplitudes = (
        ("p", f"P{order}(x) = P(6/x - 1)", lambda t: mp.re(hankel_amplitude(order, t))),
        ("q", f"Q{order}(x) = P(6/x - 1)/x", lambda t: mp.im(hankel_amplitude(order, t)) * 6 / (t + 1)),
    )
    for letter, meaning, function in amplitudes:
        polynomial(f"{name}_{letter}", f"Hankel's {meaning}, from 3", function, (-1, 1), 0.5, ["f64"])


def print_constants():
    constants = {
        "pi": mp.pi,
        "log_of_2": mp.log(2),
        "log2_of_e": 1 / mp.log(2),
        "log10_of_e": 1 / mp.log(10),
        "third": mp.mpf(1) / 3,
        "stirling_constant": mp.log(2 * mp.pi) / 2 - HALF,
    }
    for name, value in constants.items():
        print(f"inline constexpr Pair<f64> {name} = {{{float(value)!r}, {float(value - float(value))!r}}};")
    print("\n// The bits of 2/pi, after a word of zeros.")
    for width, count in ((32, 8), (64, 20)):
        with mp.workprec(width * (count + 2)):
            bits = int(2 / mp.pi * 2 ** (width * (count - 1)))
        words = [hex(bits >> (width * place) & (2**width - 1)) for place in reversed(range(count))]
        print(f"inline constexpr u{width} two_over_pi_f{width}[] = {{{', '.join(words)}}};")


def main():
    print("// Made by packaging/scripts/fit-coefficients.py, which says how. The highest power comes first.")
    print('#pragma once\n\n#include "kernels/common/pair.hpp"\n\nnamespace jetsum::math {\n')
    print_constants()
    polynomial("exp", "e^x = 1 + x + x^2 P(x)", exp_rest, (-0.347, 0.347), 0.4)
    polynomial("exp_short", "The same, where only e^x itself is wanted", exp_rest, (-0.347, 0.347), 0.15, ["f32"])
    polynomial("log", "log(1 + x) = x + x^2 P(x)", lambda x: (mp.log1p(x) - x) / x**2, (-0.293, 0.415), 0.5, ["f32"])
    polynomial("atanh", "atanh(x) = x + x^3 P(x^2)", odd_rest(mp.atanh), (0, 0.02944), 0.03, ["f64"])
    polynomial(
        "atanh_rest",
        "atanh(x) = x + x^3/3 + x^5 P(x^2), to some ten more bits",
        lambda z: (odd_rest(mp.atanh)(z) - mp.mpf(1) / 3) / z,
        (0, 0.02944),
        0.6,
    )
    polynomial("sin", "sin(x) = x + x^3 P(x^2)", odd_rest(mp.sin), (0, 0.632), 0.45)
    polynomial(
        "cos", "cos(x) = 1 - x^2/2 + x^4 P(x^2)", lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2, (0, 0.632), 0.6
    )
    polynomial("asin", "asin(x) = x + x^3 P(x^2)", odd_rest(mp.asin), (0, 0.25), 0.5)
    polynomial("atan", "atan(x) = x + x^3 P(x^2)", odd_rest(mp.atan), (0, 0.172), 0.2)
    polynomial("erf", "erf(x) = x + x P(x^2), up to 1", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, (0, 1), 1)
    polynomial(
        "erfc", "erfc(x) e^(x^2) (1 + 2x) = 1 + P((x - 3)/(x + 3)), from 1/2 to 28", scaled_erfc, (-0.715, 0.807), 1
    )
    polynomial("stirling", "Stirling's formula leaves P(1/x^2)/x, from 10", stirling_rest, (0, 0.01), 9, ["f64"])
    for root in (1, 2):
        polynomial(
            f"lgamma_near_{root}",
            f"lgamma({root} + x) = x P(x)",
            lambda x, root=root: mp.loggamma(root + x) / x,
            (-0.125, 0.125),
            2,
            ["f64"],
        )
    for order in (0, 1):
        print_bessel(order)
    print("\n} // namespace jetsum::math")


if __name__ == "__main__":
    main()
