"""Images, integrals, heat and particles, against NumPy, SciPy and known solutions."""

import math

from support import FLOATS, Test, jetsum, np

import scipy.integrate  # isort: skip
import scipy.ndimage  # isort: skip

# SciPy has renamed them.
simpson = getattr(scipy.integrate, "simpson", None) or scipy.integrate.simps
running_trapezoid = getattr(scipy.integrate, "cumulative_trapezoid", None) or scipy.integrate.cumtrapz


class Elementwise(Test):
    def test_axpy_promotes_as_numpy_does(self):
        for types in [("float32", "float32"), ("float32", "int16"), ("float32", "float64"), ("int32", "uint8")]:
            shape = self.shape()
            x, y = (self.view(shape, dtype) for dtype in types)
            found = jetsum.axpy(0.5, x, y)
            self.assertEqual(found.dtype, np.float32 if "float32" in types and "float64" not in types else np.float64)
            self.assert_close(found, 0.5 * x.astype(float) + y, 1e-7)

    def test_gray(self):
        for order, weights in (("rgb", [299, 587, 114]), ("bgr", [114, 587, 299])):
            image = self.view(self.shape(2, 2) + (self.choose([3, 4]),), "uint8")
            self.assert_same(jetsum.gray(image, order=order), (image[..., :3].astype(int).dot(weights) + 500) // 1000)
        self.assert_refused(ValueError, "f64", jetsum.gray, np.ones((2, 2, 3)))

    def test_sobel(self):
        for dtype in ("uint8", "int8", "uint16", "int16", "float32"):
            image = self.view(self.shape(2, 2), dtype)
            gradients = (scipy.ndimage.sobel(image.astype(float), axis, mode="nearest") for axis in (0, 1))
            self.assert_close(jetsum.sobel(image), np.hypot(*gradients), 1e-5)
        self.assert_same(jetsum.sobel(image[..., None]), jetsum.sobel(image))
        self.assert_refused(TypeError, "convert it to float32", jetsum.sobel, np.ones((3, 3)))


class Integrals(Test):
    def test_expressions(self):
        found = jetsum.integrate("x^2 + 1", -3, 3)
        self.assert_close(found.value, 24)
        self.assertTrue(0 <= found.error < 1e-8 and found.evaluations > 0)
        self.assert_close(jetsum.integrate("exp(-k*x)", 0, np.inf, params={"k": 4}).value, 0.25)
        self.assert_close(jetsum.integrate("sin(x)", from_=0, to="a*pi", params={"a": 0.5}).value, 1)
        self.assert_close(jetsum.integrate("t(x)", 0, 2, tables={"t": {"x": [0, 1], "y": [0, 4]}}).value, 6)
        self.assert_close(jetsum.integrate("x^3", 0, 2, rule="simpson", n=1e2), 4)
        self.assert_close(jetsum.integrate("x", 0, 1, rule="qmc", n=4096).value, 0.5, 1e-4)

    def test_weights_and_poles(self):
        expected = scipy.integrate.quad(lambda x: math.exp(-x), 0, 3, weight="cauchy", wvar=1)[0]
        self.assert_close(jetsum.integrate("exp(-x) / (x - 1)", 0, 3, poles=[1]).value, expected, 1e-9)
        w = np.array([1.0, 30.0])
        self.assert_close(jetsum.integrate("exp(-x)", 0, np.inf, weight={"sin": w}).values, w / (1 + w * w), 1e-9)

    def test_parameters_broadcast_into_a_batch(self):
        a, b = self.random.rand(3, 1), self.random.rand(4)
        found = jetsum.integrate("a*x + b*c", 0, 2, params={"a": a, "b": b, "c": 3})
        self.assert_close(found.values, 2 * a + 6 * b)
        self.assertEqual(found.errors.shape, (3, 4))
        self.assert_close(jetsum.integrate("b*x", 0, 2, params={"b": b}, rule="trapezoid", n=8), 2 * b)

    def test_several_variables(self):
        over = {"x": (0, 1), "y": (0, "x"), "z": (0, np.inf)}
        self.assert_close(jetsum.integrate("x*y*exp(-z)", over=over).value, 1 / 8, 1e-6)
        found = jetsum.integrate("k*x*y", over={"x": (0, 1), "y": (0, "k")}, params={"k": [1, 2]})
        self.assert_close(found.values, [0.25, 2], 1e-6)

    def test_python_functions(self):
        self.assert_close(jetsum.integrate(np.sin, 0, np.pi).value, 2)
        found = jetsum.integrate(lambda x, y, k: k * x * y * y, over={"x": (0, 1), "y": (0, 3)}, params={"k": 2})
        self.assert_close(found.value, 9, 1e-6)
        self.assert_refused(ZeroDivisionError, "by zero", jetsum.integrate, lambda x: 1 // 0, 0, 1)
        self.assert_refused(TypeError, "complex", jetsum.integrate, lambda x: 1j * x, 0, 1)

    def test_a_python_function_may_call_jetsum(self):
        inner = lambda k: jetsum.integrate("k*x", 0, 1, params={"k": k}, backend="cpu").values  # noqa: E731
        self.assert_close(jetsum.integrate(inner, 0, 2, rule="simpson", n=2), 1)

    def test_a_missed_tolerance_has_the_best_estimate(self):
        with self.assertRaises(jetsum.NotConvergedError) as caught:
            jetsum.integrate("sin(1/x)", 0, 1, max_subdivisions=500)
        self.assert_close(caught.exception.result.value, 0.504067, 1e-2)

    def test_samples(self):
        for dtype in FLOATS * 3 + ["int16"]:
            y = self.view(self.shape(1, 3, shortest=3), dtype)
            axis = self.random.randint(y.ndim)
            x = np.cumsum(self.random.rand(y.shape[axis]) + 0.1)
            expected = running_trapezoid(y.astype(float), x, axis=axis, initial=0)
            self.assert_close(jetsum.integrate(y, x=x, axis=axis, cumulative=True), expected)
            self.assert_close(jetsum.integrate(y=y, x=x, axis=axis), expected.take(-1, axis))
        y = self.values((21, 2))
        self.assert_close(jetsum.integrate(y, dx=0.5, rule="simpson", axis=0), simpson(y, dx=0.5, axis=0))
        self.assert_close(jetsum.integrate(np.ones(12), window=5, hop=3), [4, 4, 4])
        self.assertEqual(jetsum.integrate(jetsum.formula("v * a", v=[1, 1, 1], a=[2, 2, 2])), 4)

    def test_keys_of_another_kind_of_integral_are_refused(self):
        self.assert_refused(TypeError, "abscissae are x=", jetsum.integrate, [1, 2], [0, 1])
        self.assert_refused(TypeError, "dx does not apply", jetsum.integrate, "x", 0, 1, dx=1)
        self.assert_refused(TypeError, "n does not apply", jetsum.integrate, "x", 0, 1, n=10)
        self.assert_refused(TypeError, "to is required", jetsum.integrate, "x", 0)

    def test_slater_integrals_of_hydrogen(self):
        for mesh in ({"dr": 0.02}, {"r": np.exp(np.linspace(-9, 3.6, 801))}):
            r = mesh.get("r", 0.02 * np.arange(2001))
            orbitals = np.array([2 * r * np.exp(-r), r * (1 - r / 2) * np.exp(-r / 2) / math.sqrt(2)])
            rows, exact = [[0, 0, 0, 0, 0], [0, 1, 0, 1, 0], [0, 1, 1, 0, 0]], np.array([5 / 8, 17 / 81, 16 / 729])
            self.assert_close(jetsum.slater(orbitals, rows, **mesh), exact, 1e-6)
            matrix = jetsum.slater(orbitals, rows, factors=[1, 1, -1], targets=[0, 3, 3], size=(2, 2), **mesh)
            self.assert_close(matrix, [[exact[0], 0], [0, exact[1] - exact[2]]], 1e-6)
            plan = jetsum.SlaterPlan(orbitals, **mesh)
            plan.assemble(rows[:1], [2], [1], matrix)
            self.assertEqual(matrix[0, 1], 2 * plan.integrals(rows[:1])[0])
        self.assertGreater(jetsum.slater(orbitals, [[0, 0, 0, 0, 30]], **mesh)[0], 0)
        with self.assertWarnsRegex(jetsum.JetsumWarning, "too coarse"):
            jetsum.slater(orbitals[:, ::100], rows, r=r[::100])


class Heat(Test):
    def test_explicit_steps(self):
        for boundary, edge in (("periodic", "wrap"), ("insulated", "nearest")):
            for dtype in FLOATS:
                u = self.view(self.shape(1, 3, shortest=3), dtype)
                before, frames = u.copy(), [u.astype(float)]
                for _ in range(7):
                    frames.append(frames[-1] + 0.1 * scipy.ndimage.laplace(frames[-1], mode=edge))
                found = jetsum.heat(u, steps=7, alpha=0.4, dt=1, dx=2, boundary=boundary, every=3)
                self.assert_close(found.u, frames[7], 1e-6)
                self.assert_close(found.history, frames[::3], 1e-6)
                self.assertEqual((found.steps, found.u.dtype), (7, np.dtype(dtype)))
                self.assert_same(u, before)

    def test_a_tolerance_stops_at_the_same_step_with_a_history(self):
        u = np.array([1.0, 0, 0, 0, 0, 0])
        plain = jetsum.heat(u, steps=10**12, r=0.25, tolerance=1e-6)
        for every in (1, 4, plain.steps):
            found = jetsum.heat(u, steps=10**12, r=0.25, tolerance=1e-6, every=every)
            self.assertEqual(
                (found.steps, found.converged, len(found.history)), (plain.steps, True, plain.steps // every + 1)
            )
            self.assert_same(found.history[1], jetsum.heat(u, steps=every, r=0.25).u)
        self.assertIs(jetsum.heat(u, steps=plain.steps, r=0.25, out=u).u, u)
        self.assert_same(u, plain.u)

    def test_a_wall_of_two_materials(self):
        boundary = {"x_low": {"value": 100}, "x_high": {"h": 10, "ambient": 20}}
        found = jetsum.heat(
            conductivity=np.repeat([1, 4], 10), size=0.2, boundary=boundary, mode="steady", probes=[0, 0.2]
        )
        flow = 80 / (0.1 / 1 + 0.1 / 4 + 1 / 10)
        self.assert_close([found.flows.x_low, found.flows.x_high], [flow, -flow], 1e-6)
        self.assert_close(found.probes, [100, 20 + flow / 10], 1e-6)

    def test_a_mode_decays_at_its_rate(self):
        keys = {"size": (1, 1), "cells": (32, 2), "conductivity": 1, "capacity": 1, "u": "cos(pi*x)"}
        found = jetsum.heat(time=0.1, interval=0.04, history=True, probes=[(0.25, 0.5)], **keys)
        self.assert_close(found.times, [0, 0.04, 0.08])
        self.assert_close(found.probe_history[:, 0], math.sqrt(0.5) * np.exp(-(np.pi**2) * found.times), 3e-3)
        start = np.cos(np.pi * (np.arange(32) + 0.5) / 32)
        self.assert_close(found.history[:, :, 1], np.outer(np.exp(-(np.pi**2) * found.times), start), 3e-3)
        self.assert_close(found.u[:, 0], math.exp(-(np.pi**2) / 10) * start, 3e-3)

    def test_a_model_takes_other_loads_at_each_call(self):
        model = jetsum.HeatModel(edges=[0, 1, 3], conductivity=1, capacity=2, u=20, source=4, probes=[2])
        self.assert_close(model.advance(1).probes, [22], 1e-6)
        self.assert_close(model.advance(1, source=jetsum.formula("p * (t > 0)", p=-2)).highest, 21, 1e-6)
        self.assert_refused(ValueError, "boundary has 'y'", model.advance, 1, boundary={"y": "insulated"})
        self.assert_refused(ValueError, "periodic axes", model.advance, 1, boundary="periodic")
        self.assert_refused(ValueError, "shape|is 3", model.advance, 1, source=np.ones(3))
        self.assertEqual(model.time, 2)
        self.assertEqual(model.advance_to(3).time, 3)
        self.assert_close(model.field(), [23, 23], 1e-6)
        self.assert_close(model.solve(loss={"h": 2, "ambient": 5}).lowest, 7, 1e-6)


class Particles(Test):
    def test_the_nearest_grid_point_is_a_histogram(self):
        for axes in (1, 2, 3):
            x, weights = self.view((200, axes)), self.view((200,), "int16")
            cells, box = [4, 3, 5][:axes], [(-2.1, 4.3)] * axes
            expected = np.histogramdd(x.astype(float), cells, box, weights=weights.astype(float))[0]
            for positions in ([x], x.T):
                found = jetsum.deposit(*positions, cells=cells, range=box, weights=weights, density=False)
                self.assert_close(found.grid, expected)
                self.assertEqual(found.outside, ((x < -2.1) | (x > 4.3)).any(1).sum())

    def test_a_gather_interpolates_and_is_the_transpose_of_a_deposit(self):
        grid, x, weights = self.view((6, 5, 2)), self.random.uniform(0.5, 4.5, (80, 2)), self.values((80, 2))
        keys = {"range": [(0, 6), (0, 5)], "scheme": "cic", "boundary": ["drop", "periodic"]}
        values = jetsum.gather(grid, x, **keys).values
        self.assert_close(values[:, 1], scipy.ndimage.map_coordinates(grid[..., 1].astype(float), x.T - 0.5, order=1))
        spread = jetsum.deposit(x, cells=(6, 5), weights=weights, weight_bounds=50, **keys).grid
        self.assert_close((spread * grid).sum(), (values * weights).sum())
        across, down = np.meshgrid([0.5, 1.5, 2.5], [0.5, 1.5], indexing="ij")
        self.assert_close(jetsum.gather(grid, across, down, **keys).values, grid[:3, :2])
        self.assert_same(jetsum.gather([1.0, 2], [[0.5, 1.5, 0.5]] * 2, range=(0, 2)).values, [[1, 2, 1]] * 2)

    def test_grid_is_added_to_and_out_is_overwritten(self):
        keys, grid = {"cells": 2, "range": (0, 1), "weights": 3}, np.ones(2)
        self.assert_same(jetsum.deposit([0.1], grid=grid, **keys).grid, [7, 1])
        self.assert_same(grid, [1, 1])
        jetsum.deposit([0.9], grid=grid, out=grid, **keys)
        self.assert_same(grid, [1, 7])
        jetsum.deposit([0.1], out=grid, **keys)
        self.assert_same(grid, [6, 0])
        jetsum.deposit([0.9], grid=jetsum.formula("g / 2", g=grid), out=grid, **keys)
        self.assert_same(grid, [3, 6])
        self.assert_refused(ValueError, "range is for x:", jetsum.deposit, [0.1], [0.1], **keys)
        self.assert_refused(TypeError, "array of weights", jetsum.deposit, [0.1], weight_bounds=3, **keys)

    def test_a_refused_deposit_leaves_its_input_alone(self):
        x = np.array([0.1, 0.9])
        for positions in (x, jetsum.formula("a", a=x)):
            self.assert_refused(ValueError, "overlaps", jetsum.deposit, positions, cells=2, range=(0, 1), out=x)
            self.assert_same(x, [0.1, 0.9])

    def test_ordering(self):
        x = self.random.rand(500, 2).astype("float32")
        order = jetsum.particle_order(x, cells=256, range=[(0, 1)] * 2)
        self.assert_same(np.sort(order), np.arange(500))
        self.assert_same(jetsum.reorder(x, order), x[order])
        self.assert_same(jetsum.reorder(x, [3, 3, 1]), x[[3, 3, 1]])
        self.assert_refused(IndexError, "not a row", jetsum.reorder, x, np.array([2**32 + 1]))
        self.assert_refused(TypeError, "not booleans", jetsum.reorder, x, x[:, 0] > 0.5)
        self.assert_refused(TypeError, "not booleans", jetsum.reorder, x, memoryview(x[:, 0] > 0.5))
        self.assert_same(jetsum.reorder(x, np.array([1, 0], "uint8")), x[[1, 0]])

    def test_segment_sums(self):
        values, keys = self.view((100, 3)), self.random.randint(-1, 5, 100)
        self.assert_close(jetsum.segment_sum(values, keys), [values[keys == key].sum(0) for key in range(5)])
        self.assert_same(jetsum.segment_sum([1, 2], [2, 2], segments=4), [0, 0, 3, 0])
