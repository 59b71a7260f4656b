"""Job files: how people write them, and what they are told when one is wrong."""

from jobs import JobTest, echo

SUM = "kernel: reduce\nop: sum\n"

# Each sums to 3.
ACCEPTED = [
    "\ufeffKERNEL: Reduce\r\nOp: SUM\r\nX: {Values: [1, 2], DTYPE: F32}\r\n",
    "kernel: reduce\rop: sum\rx:\r  - 1\r  - 2\r",
    (SUM + "x: [1, 2]\n").encode("utf-16"),
    ("# Größe\n" + SUM + "x: [1, 2]\n").encode("cp1252"),
    "---\n" + SUM + "\t\n\t# note\nx:\t[1, 2]\t# two\n...\n",
    SUM + "x: [1, 2]\n---\n",
    SUM + "x:\u00a0[1,\u00a02]\n",
    '{\n\t"kernel":"reduce",\n\t"op": "sum",\n\t"name": "\\ud83d\\ude00",\n\t"x": [1, 2],\n\t"timeout": null\n}',
    SUM + "x: [010, -7e0, '.5', \"-0.5\"]\n",
    SUM + "x: [.NaN, nan, 'NAN', 3]\nskip_nan: Yes\n",
    SUM + "x: [[&one 1, *one], [*one, 0]]\nversion: 1\npriority: -1e3\ntimeout: 60.5\nbackend: Auto\n",
    SUM + "x: 3\n",
    "```yaml\n" + SUM + "x: [1, 2]\n```\n",
]

REFUSED = [
    ("", r":1: kernel is required: one of reduce, axpy"),
    ("just words", r":1: the file must be a mapping"),
    ("kernal: reduce\n", r":1: unknown key 'kernal'.*'kernel'"),
    ("kernel: reduse\n", r":1: kernel cannot be 'reduse'.*reduce"),
    (SUM + "x: [1]\nddfo: 1\n", r":4: unknown key 'ddfo'.*'ddof'"),
    (SUM + "x: [1]\nOP: min\n", r":4: the key 'OP' is repeated; it is on line 2"),
    (SUM + "x: {file: a.csv, colum: 1}\n", r":3: unknown key 'colum' in x.*'column'"),
    (SUM + "x: {file: a.csv, values: [1]}\n", r":3: 'values' and 'file' are alternatives"),
    (SUM + "x: {file: a.npy, missing: nan}\n", r":3: the key 'missing' does not apply"),
    (SUM + "x: [1]\ny: [1]\n", r":4: the key 'y' does not apply"),
    (SUM, r"x is required"),
    (SUM + "x:\n", r":3: x has no value"),
    (SUM + "x:\n\tfile: a.csv\n", r":4: .*tab"),
    (SUM + "x:\n  file: a.csv\n\tcolumn: 1\n", r":5: .*tab"),
    (SUM + "x: [1, 2\n", r"not valid YAML.*line 3"),
    (SUM + "x: [1]\0\n", r":3: not text"),
    (SUM + "x: [1]\n---\n" + SUM, r":5: a second YAML document"),
    (SUM + "x:\n- 1\n- two\n", r":5: x\[1\] must be a number, not 'two'"),
    (SUM + "x: [[1, 2], [3]]\n", r"x\[1\] must be a list of length 2.*length 1"),
    (SUM + "x: [1, [2]]\n", r"x\[1\] must be a number, not a list"),
    (SUM + "x: [1e999]\n", r"too large"),
    (SUM + "x: {values: [1, 256], dtype: u8}\n", r"x.values\[1\] is '256', which does not fit in u8"),
    (SUM + "x: {values: [1.5], dtype: i32}\n", r"does not fit in i32"),
    (SUM + "x: {values: [1], dtype: c64}\n", r"unsupported dtype c64"),
    (SUM + "x: [1]\nddof: 0.5\n", r"ddof must be a whole number"),
    (SUM + "x: [1]\npriority: 1e30\n", r"priority must be at most"),
    (SUM + "x: [1]\ntimeout: 0,5\n", r"decimal point"),
    (SUM + "x: [1]\ntimeout: -1\n", r"timeout must be above 0"),
    (SUM + "x: [1]\nskip_nan: maybe\n", r"true or false"),
    (SUM + "x: [1]\noutput: o.npy\n", r"output does not apply.*no array"),
    ("version: 99\nkernel: later\nnew_key: 1\n", r":1: version 99"),
    (echo([1], output="../o.npy"), r"output must be a bare file name"),
    (echo([1], output="result.json"), r"output must end in .npy"),
    (echo([1], plot="o.png"), r"plot must end in .svg"),
    (echo("a.npy", output="a.npy"), r"would overwrite the input"),
]


class JobFileTest(JobTest):
    def test_any_editor_will_do(self):
        for text in ACCEPTED:
            with self.subTest(text):
                self.assertEqual(self.result(text), {"value": 3})

    def test_mistakes_are_named_with_their_line(self):
        for text, pattern in REFUSED:
            with self.subTest(text):
                self.assert_fails("^invalid_job: job.yaml.*" + pattern, text)

    def test_numbers_at_the_edges(self):
        def value(op, array):
            return self.result(f"kernel: reduce\nop: {op}\nx: {array}\n")["value"]

        self.assertEqual(value("max", "{values: [18446744073709551615], dtype: u64}"), 2**64 - 1)
        self.assertEqual(value("min", "{values: [-9223372036854775808], dtype: i64}"), -(2**63))
        self.assertEqual(value("min", "[1, -.inf]"), "-inf")
        self.assertEqual(str(value("min", "[0, -0]")), "-0.0")
        self.assertEqual(value("sum", "{values: [0.1], dtype: f32}"), 0.10000000149011612)

    def test_names_stay_text(self):
        self.assertEqual(self.run_job(SUM + "x: [1]\nname: no\n")["job"], "no")
        self.assertEqual(self.run_job(SUM + 'x: [1]\nname: "a\\e[2J\\n\\"b"\n')["job"], 'a\x1b[2J\n"b')
        self.assertIn('a\\x1b[2J\\x0a"b', self.jetsum("run", "job.yaml").stdout)

    def test_limits(self):
        laughs = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n"
        laughs += "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 20))
        self.assert_fails("limit of 1000000 values", laughs)
        self.assert_fails("limit of 16.0 MiB of text", "a: &a " + "x" * 2**20 + "\nb: [" + "*a, " * 20 + "]")
        self.assert_fails("nested beyond the limit of 32", "x: " + "[" * 100000)
        self.assert_fails("no complete anchor", "x: &x [*x]")
        self.assert_fails("larger than the limit of 16.0 MiB", "#" * (2**24 + 1))
