"""Jobs that integrate expressions and samples, arrays sampled from expressions, and Slater integrals."""

import math

from jobs import JobTest, npy, simulated


def integral(f, lower, upper, **keys):
    return dict({"kernel": "integrate", "f": f, "from": lower, "to": upper}, **keys)


class ExpressionTest(JobTest):
    def test_the_adaptive_rule_is_the_default(self):
        result = self.result(integral("a*exp(-x)/sqrt(x)", 0, "inf", params={"a": 2}))
        self.assertAlmostEqual(result["value"], 2 * math.sqrt(math.pi), delta=result["error"])
        self.assertLess(result["error"], 4e-10)

    def test_limits_and_points_may_be_constant_expressions(self):
        job = integral("abs(x - w)", "-w", "2*pi", params={"w": 3}, points=["w"], atol=0, rtol="1e-12")
        self.assertAlmostEqual(self.result(job)["value"], 18 + (2 * math.pi - 3) ** 2 / 2, places=11)

    def test_a_batch_mixes_numbers_and_arrays(self):
        job = integral("a*x + b + c", 0, 2, params={"a": [1, 2], "c": 10, "b": [3, 4]})
        self.assertEqual([round(value, 12) for value in self.result(job)["values"]], [28, 32])
        job.update(rule="simpson", n=4, dtype="f32")
        self.assertEqual(self.result(job), {"values": [28, 32]})
        self.assertEqual(self.result(job, options=("--backend", "gpu"), env=simulated("tx2")), {"values": [28, 32]})

    def test_failures_say_what_is_wrong(self):
        for pattern, job in [
            ("diverge at x = 0; the best estimate", integral("1/x", 0, 1)),
            ("1 of 2 integrals .* index 1", integral("x^k", 0, 1, params={"k": [1, -2]})),
            ('f: column 5: unknown name "y"', integral("x + y", 0, 1)),
            ("to must be a constant", integral("x", 0, "x")),
            ("n must be even", integral("x", 0, 1, rule="simpson", n=3)),
            ("n is for rule", integral("x", 0, 1, n=4)),
            ("to must be finite", integral("x", 0, "inf", rule="trapezoid", n=4)),
            ("atol", integral("x", 0, 1, rule="trapezoid", n=4, atol=1)),
            (r"points\[1\] is not between", integral("x", 0, 1, points=[0.5, 2])),
            ("differ in length", integral("a*b", 0, 1, params={"a": [1, 2], "b": [1]})),
            ("f or y is required", {"kernel": "integrate"}),
        ]:
            with self.subTest(pattern):
                self.assert_fails(pattern, job)

    def test_a_long_integral_can_time_out(self):
        self.assert_fails("time", integral("sin(x)", 0, 1, rule="trapezoid", n=2**46, timeout=0.05))

    def test_an_array_can_be_sampled(self):
        def sampled(**keys):
            return self.result({"kernel": "axpy", "a": 0, "x": keys, "y": keys})["values"]

        self.assertEqual(sampled(f="k*x^2", count=3, params={"k": 2}, to="k", **{"from": 0}), [0, 2, 8])
        self.assertEqual(sampled(f="x", count=1, to=9, **{"from": 4}), [4])
        self.assertEqual(sampled(f="x", count=50, to=0.7, **{"from": 0.1})[-1], 0.7)
        self.assert_fails("x.f: column 2", {"kernel": "reduce", "x": {"f": "2x", "from": 0, "to": 1, "count": 2}})


class SamplesTest(JobTest):
    def test_rows_and_running_integrals(self):
        job = {"kernel": "integrate", "y": [[0, 1, 9], [3, 3, 3]], "x": [0, 1, 3]}
        self.assertEqual(self.result(job), {"values": [10.5, 9]})
        self.assertEqual(self.result(dict(job, cumulative=True)), {"values": [[0, 0.5, 10.5], [0, 3, 9]]})
        self.assertAlmostEqual(self.result(dict(job, y=[0, 1, 9], rule="simpson"))["value"], 9, places=14)

    def test_failures_say_what_is_wrong(self):
        job = {"kernel": "integrate", "y": [1, 2, 3]}
        self.assert_fails(r"x\[2\] is out of order", dict(job, x=[0, 1, 1], rule="simpson"))
        self.assert_fails("differ in length", dict(job, x=[0, 1]))
        self.assert_fails("dx", dict(job, x=[0, 1, 2], dx=1))
        self.assert_fails("rule", dict(job, rule="adaptive"))
        self.assert_fails("one number", dict(job, output="total.npy"))


class SlaterTest(JobTest):
    # With u = r on [0, 1], an integral is 2 / (5 (lambda + 3)).
    JOB = {"kernel": "slater", "orbitals": {"f": "x", "from": 0, "to": 1, "count": 101}, "dr": 0.01}

    def test_a_streamed_list_is_cut_between_rows(self):
        lambdas = [row % 31 for row in range(3001)]
        files = {"list.npy": npy([field for each in lambdas for field in (0, 0, 0, 0, each)], "<i8", (3001, 5))}
        options = ("--backend", "cpu", "--memory-limit", "200K")
        values = self.result(dict(self.JOB, integrals="list.npy"), files, options=options)["values"]
        self.assertEqual(len(values), len(lambdas))
        for value, each in zip(values, lambdas):
            self.assertAlmostEqual(value, 2 / (5 * (each + 3)), places=6)

    def test_a_streamed_assembly_names_a_bad_target_and_keeps_nans(self):
        rows = 3000
        job = dict(self.JOB, integrals="list.npy", factors="factors.npy", targets="targets.npy", size=3)
        files = {"list.npy": npy([0] * 5 * rows, "<i8", (rows, 5)), "factors.npy": npy([1] * (rows - 1) + [math.nan])}
        options = ("--backend", "cpu", "--memory-limit", "50K")
        files["targets.npy"] = npy([0] * (rows - 1) + [2], "<i4")
        first, second, third = self.result(job, files, options=options)["values"]
        self.assertEqual((round(first / (rows - 1) * 15 / 2, 6), second, third), (1, 0, "nan"))
        for target in (3, -1):
            files["targets.npy"] = npy([0] * (rows - 1) + [target], "<i4")
            self.assert_fails("targets has {} at index 2999".format(target), job, files, options=options)

    def test_assembly(self):
        job = dict(self.JOB, integrals=[[0, 0, 0, 0, 1], [0, 0, 0, 0, 2]], factors=[10, 25], targets=[2, 2], size=3)
        self.assertEqual([round(value, 6) for value in self.result(job)["values"]], [0, 0, 3])
        self.assert_fails(r"targets\[1\] is 3", dict(job, targets=[0, 3]))
        self.assert_fails("factors has 1 elements", dict(job, factors=[1]))
        self.assert_fails("orbital 1", dict(job, integrals=[[0, 0, 0, 0, 0], [0, 1, 0, 0, 0]]))
        self.assert_fails("rows of five", dict(job, integrals=[[0, 0, 0, 0]]))
