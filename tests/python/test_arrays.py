"""How arguments come in and results go out, for any kernel."""

import pickle

from support import FLOATS, INTEGERS, Test, jetsum, np, on_cpu


class Inputs(Test):
    def test_every_type_and_layout_is_read_as_numpy_reads_it(self):
        for dtype in (INTEGERS + FLOATS + ["float16"]) * 4:
            x = self.view(self.shape(), dtype)
            with self.subTest(dtype=x.dtype, shape=x.shape, strides=x.strides):
                self.assert_same(jetsum.map(x), x)
                self.assert_close(jetsum.reduce(x, op="sum"), x.astype(float).sum())

    def test_one_element_broadcast_along_every_axis(self):
        for shape in [(5,), (4, 3), (1, 6), (2, 3, 4), (2, 3, 2, 2)]:
            for dtype in ("int16", "float32"):
                x = np.broadcast_to(np.arange(7, 99, dtype=dtype)[:1].reshape(()), shape)
                full = np.full(shape, 7)
                self.assertEqual(jetsum.reduce(x, op="sum"), 7 * x.size)
                self.assertEqual(jetsum.reduce(x, full, op="dot"), 49 * x.size)
                self.assertEqual(jetsum.reduce(x, op="median"), 7)
                self.assert_same(jetsum.reduce(x, op="sum", axis=0), full.sum(0))
                self.assert_same(jetsum.reduce(x, op="sum", cumulative=True), full.cumsum())
                self.assert_same(jetsum.map(x), full)
                self.assert_same(jetsum.map(jetsum.formula("a + 1", a=x)), full + 1)
                self.assert_same(jetsum.axpy(2, x, x), 3 * full)
                self.assert_same(jetsum.histogram(x, bins=2, range=(0, 10)).counts, [0, x.size])

    def test_lists_numbers_and_booleans(self):
        self.assertEqual(jetsum.reduce([[1, 2], [3, 4]], op="sum"), 10)
        self.assertEqual(jetsum.reduce(2.5, op="sum"), 2.5)
        self.assertEqual(jetsum.reduce(np.array(3), op="max"), 3)
        self.assertEqual(jetsum.reduce(np.array([True, False, True]), op="sum"), 2)
        self.assertEqual(jetsum.reduce([], op="sum"), 0)
        self.assertEqual(jetsum.reduce(np.array([2**63, 1], "uint64"), op="sum"), 2**63 + 1)

    def test_more_than_four_axes_serve_where_only_the_order_matters(self):
        x = self.values((2, 3, 2, 3, 2, 2)).transpose()
        self.assert_close(jetsum.reduce(x, op="mean"), x.mean())
        self.assert_close(jetsum.reduce(x, op="p30"), np.percentile(x, 30))
        self.assertEqual(jetsum.reduce(x, op="argmax"), x.argmax())
        self.assert_same(jetsum.map(x), x)
        self.assert_same(jetsum.axpy(1, x, x.astype("float32")), x + x.astype("float32"))
        self.assert_refused(ValueError, "6 axes", jetsum.reduce, x, op="sum", axis=0)

    @on_cpu
    def test_what_would_be_misread_is_refused(self):
        for x in (np.ones(2, complex), np.array(["a"]), np.array([1], "M8[s]"), [2**70], np.ones(2, "f4,f4")):
            self.assert_refused(TypeError, "x has the dtype", jetsum.reduce, x, op="sum")
        self.assert_refused(TypeError, "masked", jetsum.reduce, np.ma.array([1.0, 2], mask=[0, 1]), op="sum")
        self.assert_refused(TypeError, "must be an array", jetsum.reduce, "log.csv")
        self.assert_refused(TypeError, "x is a whole result.*counts", jetsum.reduce, jetsum.histogram([1.0]))
        lazy = type("Lazy", (list,), {"__dask_graph__": lambda _: {}})()
        self.assert_refused(TypeError, "Dask", jetsum.integrate, lazy)
        self.assert_refused(ValueError, "shapes differ", jetsum.axpy, 1, np.ones((2, 3)), np.ones((3, 2)))

    @on_cpu
    def test_keys_are_never_wrapped_cut_short_or_ignored(self):
        x = np.ones(8)
        self.assert_refused(ValueError, "window must be at most", jetsum.reduce, x, window=2**64 + 2)
        self.assert_refused(ValueError, "window must be at least 1", jetsum.reduce, x, window=0)
        self.assert_refused(ValueError, "ddof must be at most", jetsum.reduce, x, ddof=2**32)
        self.assert_refused(TypeError, "whole number", jetsum.reduce, x, window=2.5)
        self.assert_refused(TypeError, "hop does not apply", jetsum.reduce, x, hop=2)
        self.assert_refused(TypeError, "write op='sum'", jetsum.reduce, x, "sum")
        self.assert_refused(TypeError, "write bins=4", jetsum.histogram, x, 4)
        self.assert_refused(ValueError, "op must be one of", jetsum.reduce, x, op="average")
        self.assert_refused(ValueError, "NUL", jetsum.integrate, "x\0 + 1", 0, 1)
        self.assert_refused(ValueError, "ambiguous", jetsum.Buffer, 4, "u8")
        self.assert_refused(ValueError, "backend must be", jetsum.reduce, x, backend="cuda")


class Outputs(Test):
    def test_out_of_any_layout_is_filled_and_returned(self):
        for _ in range(8):
            shape = self.shape()
            x, out = self.view(shape), self.view(shape, is_output=True)
            self.assertIs(jetsum.map(x, out=out), out)
            self.assert_same(out, x)

    def test_out_may_be_an_input(self):
        x, y = np.arange(5.0), np.ones(5)
        jetsum.axpy(2, x, y, out=y)
        jetsum.map(jetsum.formula("x * y", x=x, y=y), out=x)
        self.assert_same(x, [0, 3, 10, 21, 36])

    def test_an_unfit_out_is_refused_and_left_alone(self):
        x, read_only = np.ones(4), np.zeros(4)
        read_only.flags.writeable = False
        for kind, pattern, out in (
            (ValueError, "read-only", read_only),
            (ValueError, "shape", np.zeros((2, 2))),
            (ValueError, "f32", np.zeros(4, "float32")),
            (TypeError, "byte order", np.zeros(4, np.dtype(float).newbyteorder())),
            (TypeError, "bool", np.zeros(4, bool)),
            (TypeError, "NumPy array", [0, 0, 0, 0]),
            (ValueError, "strides", np.lib.stride_tricks.as_strided(np.zeros(4), (4,), (0,))),
        ):
            self.assert_refused(kind, pattern, jetsum.map, x, out=out)
            self.assertFalse(np.any(out))

    def test_failures_have_the_message_of_the_library(self):
        self.assert_refused(jetsum.InvalidArgumentError, "empty", jetsum.reduce, np.ones(0), op="mean")
        self.assert_refused(OverflowError, "64 bits", jetsum.reduce, np.full(4, 2**62, "int64"), op="sum")
        with self.assertRaisesRegex(jetsum.Error, "column 5") as caught:
            jetsum.formula("1 + * 2")
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).code, "invalid_argument")

    def test_a_result_has_attributes_and_names(self):
        result = pickle.loads(pickle.dumps(jetsum.reduce([1.0, 3.0], op=["mean", "p99.9"])))
        self.assertEqual(list(vars(result)), ["mean", "p99.9"])
        self.assertEqual((result.mean, "mean" in result), (2, True))
        self.assertAlmostEqual(result["p99.9"], 2.998)
        self.assertRegex(repr(result), r"^Statistics\(mean=2.0, p99.9=2.99")
        self.assert_refused(TypeError, "not iterable", list, result)


class Formulas(Test):
    def test_arrays_of_any_type_broadcast(self):
        for _ in range(6):
            shape = self.shape()
            a, b = self.view(shape, self.choose(FLOATS)), self.view(shape[-1:], self.choose(INTEGERS))
            values = jetsum.formula("abs(a - b) * gain", a=a, b=b, gain=np.float32(0.5), dtype="f64")
            self.assert_close(jetsum.map(values), np.abs(a.astype(float) - b) / 2)
            self.assertEqual(jetsum.reduce(values, op="mean"), jetsum.reduce(jetsum.map(values), op="mean"))

    def test_each_call_reads_the_arrays_as_they_are_then(self):
        a = np.ones(4, ">f2")
        doubled = jetsum.formula("2 * a", a=a)
        a[:] = 3
        self.assertEqual(jetsum.reduce(doubled, op="sum"), 24)

    def test_tables_other_formulas_and_awkward_names(self):
        x = self.values(50)
        inner = jetsum.formula("qe(x)", x=x, tables={"qe": ([-1, 0, 4], [0, 1, 3])})
        outer = jetsum.formula("f * dtype", f=inner, params={"dtype": 2})
        self.assert_close(jetsum.map(outer), 2 * np.interp(x, [-1, 0, 4], [0, 1, 3]))

    def test_names_that_do_not_match_are_refused(self):
        self.assert_refused(TypeError, "does not use c", jetsum.formula, "a + b", a=1, c=[1])
        self.assert_refused(ValueError, "e is a constant", jetsum.formula, "a + e", a=1, e=2)
        self.assert_refused(ValueError, 'unknown name "b"', jetsum.map, jetsum.formula("a + b", a=1))
