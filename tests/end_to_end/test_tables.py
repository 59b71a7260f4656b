"""Text tables as people save them: an ordinary one is read rightly, and a doubtful one is refused with its line."""

import os
import random

from jobs import JobTest, echo

VOLTS = {"column": "volts"}
WANTED = [1.5, -2.25, 30]

# Each has WANTED in its column "volts".
NAMED = {
    "commas": "t,volts\n0,1.5\n1,-2.25\n2,30\n",
    "semicolons and decimal commas": "t;volts\n0,1;1,5\n0,2;-2,25\n0,3;30\n",
    "semicolons and decimal points": "t;volts\n0;1.5\n1;-2.25\n2;30\n",
    "tabs and decimal commas": "t\tvolts\n0\t1,5\n1\t-2,25\n2\t30\n",
    "bars": "t | volts\n0 | 1.5\n1 | -2.25\n2 | 30\n",
    "aligned with spaces": "  t   volts\n  0    1.5\n  1   -2.25\n  2   30\n",
    "spaces and decimal commas": "t volts\n0,5 1,5\n1,5 -2,25\n2,5 30\n",
    "spaces and tabs mixed": "t a volts\n0\t7 1.5\n1\t7 -2.25\n2\t7 30\n",
    "spaces, with units in the names": "Time (s) volts\n0 1.5\n1 -2.25\n2 30\n",
    "spaces, with two-word names": "Run time  volts\n0  1.5\n1  -2.25\n2  30\n",
    "a comma and a tab": "t,\tvolts\n0,\t1.5\n1,\t-2.25\n2,\t30\n",
    "everything quoted": '"t","volts"\n"0","1.5"\n"1","-2.25"\n"2","30"\n',
    "quoted decimal commas": 't,volts\n0,"1,5"\n1,"-2,25"\n2,30\n',
    "one column of decimal commas": "volts\n1,5\n-2,25\n30\n",
    "delimiters, quotes and lines in text": 'note,volts\n"a, b",1.5\n"c ""d""\n# e",-2.25\n5" pipe; f,30\n',
    "CRLF, and no last line end": "t,volts\r\n0,1.5\r\n1,-2.25\r\n2,30",
    "CR": "t,volts\r0,1.5\r1,-2.25\r2,30\r\x1a",
    "a byte-order mark": "\ufeffvolts,t\n1.5,0\n-2.25,1\n30,2\n",
    "UTF-16": "t\tvolts\r\n0\t1.5\r\n1\t-2.25\r\n2\t30\r\n".encode("utf-16"),
    "UTF-16, big-endian, unmarked": "t,volts\n0,1.5\n1,-2.25\n2,30\n".encode("utf-16-be"),
    "UTF-32": "t,volts\n0,1.5\n1,-2.25\n2,30\n".encode("utf-32"),
    "a title, case and padding": "Bench log 3, March\n\nTime, VOLTS\u00a0\n0, 1.5\n\n  \n1, -2.25\n2 , 30 \n\n",
    "settings above": "Channel,volts\nRate,1000\nGain,2\nSpan,5\nt,volts\n0,1.5\n1,-2.25\n2,30\n",
    "settings above one column": "Rate: 1000 Hz\nGain,2\n\nvolts\n1.5\n-2.25\n30\n",
    "comments": "# made by a logger\nt,volts\n0,1.5 # warm, still\n# 9,9\n1,-2.25\n% x\n// y\n2,30\n",
    "a thousand comments": "# x\n" * 1000 + "t,volts\n0,1.5\n1,-2.25\n2,30\n",
    "a commented header": "# run 4\n# t volts\n0 1.5\n1 -2.25\n2 30\n",
    "units": "t,volts\ns,mV\n0,1.5\n1,-2.25\n2,30\n",
    "units under one column": "volts\n(mV)\n1.5\n-2.25\n30\n",
    "group names": "Clock,Probe\nt,volts\n0,1.5\n1,-2.25\n2,30\n",
    "an underlined header": "t  volts\n-- -----\n0 1.5\n1 -2.25\n2 30\n",
    "dates": "when,volts\n31 Jan 2024 12:00,1.5\n1 Feb 2024 12:00,-2.25\n2 Feb 2024 12:00,30\n",
    "dotted dates": "when;volts\n31.01.2024 12:00:00,250;1,5\n01.02.2024 12:00:00,500;-2,25\n02.02.2024;30\n",
    "a sep line": "sep=;\nt;volts\n0;1,5\n1;-2,25\n2;30\n",
    "spare delimiters": "Log,,\n,,\nt,volts,\n0,1.5,\n1,-2.25,,\n2,30\n,,\n",
    "notes left off": "t,volts,note\n0,1.5\n1,-2.25,probe #2\n2,30\n",
    "gaps in other columns": "t,volts\nn/a,1.5\n#DIV/0!,-2.25\n2,30\n",
    "an empty first cell": "t\tvolts\n\t1.5\n\t-2.25\n2\t30\n",
    "a header that comes again": "t,volts\n0,1.5\nt,volts\n1,-2.25\n2,30\n",
    "a code fence": "```csv\nt,volts\n0,1.5\n1,-2.25\n2,30\n```\n",
    "other notations": "volts\n+15E-1\n\u22122.25\n3.0D+01\n",
    "a numeric name beside it": "2024,volts\n0,1.5\n1,-2.25\n2,30\n",
}

# The file, the keys beside it, and the array.
OTHERS = [
    ("1.5\n2.5\n", {}, [1.5, 2.5]),
    ("Supply voltage\n1.5\n2.5\n", {}, [1.5, 2.5]),
    ("Bench log\nvolts\n1.5\n2.5\n", {}, [1.5, 2.5]),
    ("volts\n1,5\n2,5\n", {}, [1.5, 2.5]),
    ('"1,5"\n"2,5"\n', {}, [1.5, 2.5]),
    ("1,5\n2,5\n", {}, [[1, 5], [2, 5]]),
    ("1,5\n2,5\n", {"decimal": ","}, [1.5, 2.5]),
    ("1,5\n2,25\n3\n", {"delimiter": "none"}, [1.5, 2.25, 3]),
    ("1,05\n2,10\n", {"delimiter": "comma"}, [[1, 5], [2, 10]]),
    ("1,2,3\n", {}, [[1, 2, 3]]),
    ("a,b\n1,2\n3,4\n", {}, [[1, 2], [3, 4]]),
    ("a,b,c\n1,2,3\n4,5,6\n", {"column": ["c", 0]}, [[3, 1], [6, 4]]),
    ("Run 5 of 7\n1 2\n3 4\n", {}, [[1, 2], [3, 4]]),
    ("Log\n\n1.5,2\n3,4\n", {"column": 0}, [1.5, 3]),
    ("Rate,1000\nt,v\n0,1\n1,2\n", {"column": 1}, [1, 2]),
    (",,\n,a,b\n,1,2\n,3,4\n", {}, [[1, 2], [3, 4]]),
    (",0,1\n0,1.5,2\n1,3.5,4\n", {"column": 1}, [1.5, 3.5]),
    ("2024-03-01 12:00:00 1.5\n2024-03-01 12:00:01 2.5\n", {"column": 2}, [1.5, 2.5]),
    ("v,when\n22,1 Mar 2024\n23,2 Mar 2024\n", {"column": 0}, [22, 23]),
    ("north,1.5\nsouth,2.5\n", {"column": 1}, [1.5, 2.5]),
    ("2020,2021\n1,2\n3,4\n", {"header": True, "column": "2021"}, [2, 4]),
    ("id,2020\n1,2\n3,4\n", {"column": "2020"}, [2, 4]),
    ("7\n8\n1\n2\n", {"skip": 2}, [1, 2]),
    ("1:2\n3:4\n", {"delimiter": ":"}, [[1, 2], [3, 4]]),
    ("t,T\n1,2\n", {"column": "T"}, [2]),
    ("% wet,t\n1,2\n", {"column": "% wet"}, [1]),
    ("t;Temp. (°C) €\n0;1,5\n".encode("cp1252"), {"column": "temp. (°c) €"}, [1.5]),
    ("t,HO\u0308HE,\u0422\u041e\u041a\n0,1,2\n", {"column": ["höhe", "\u0442\u043e\u043a"]}, [[1, 2]]),
    ('t,volts\n0,"1,234.5"\n1,"2,000"\n', VOLTS, [1234.5, 2000]),
    ("t;volts\n0;2.000\n1;1.234,5\n2;1\u00a0000,5\n", VOLTS, [2000, 1234.5, 1000.5]),
    ("t;volts\n0;1,234\n1;2,500\n", VOLTS, [1.234, 2.5]),
    ("t;volts\n0.5;1.234\n1;2.500\n", VOLTS, [1.234, 2.5]),
    ("t;volts\n0;1.234\n", dict(VOLTS, decimal="comma"), [1234]),
    ("v\nnan\n1\n", {}, ["nan", 1]),
    ("t,volts\n0,\n1,oops\n2,3\n3\n", dict(VOLTS, missing="nan"), ["nan", "nan", 3, "nan"]),
    ("t,volts\n0,\n1,oops\n2,3\nEnd of log\n", dict(VOLTS, missing="skip"), [3]),
    ("a,b\n1,2\n3,\n5,6\n", {"missing": "skip"}, [[1, 2], [5, 6]]),
    ('v\nn/a\n""\n1\n', {"missing": "NaN"}, ["nan", "nan", 1]),
    ("t,volts\n0,1\n1,2\nTotal,3\n", dict(VOLTS, rows=2), [1, 2]),
    ("t,volts\n", VOLTS, []),
]

# The file, the keys beside it, and what the message must say.
REFUSED = [
    ("v\n1\noops\n2\n", {}, r"a.csv:3: 'oops' in column 'v'.*missing"),
    ("v\noops\n1\n2\n", {}, r"a.csv:2: 'oops'"),
    ("t,volts\n0,oops\n1,2\n", VOLTS, r"a.csv:2: 'oops'"),
    ("site,volts\nnorth,oops\nsouth,2\n", VOLTS, r"a.csv:2: 'oops'"),
    ("t,volts\nERR,ERR\n1,2\n", VOLTS, r"a.csv:2: 'ERR'"),
    ("site,volts\nA,n/a\nB,2\n", VOLTS, r"a.csv:2: 'n/a'"),
    ("north,n/a\nsouth,2\n", {"column": 1}, r"a.csv:1: 'n/a'"),
    ("n/a\n# restart\n2\n", {}, r"a.csv:1: "),
    ("1.5V\n2\n3\n", {}, r"a.csv:1: '1.5V'"),
    ("about 1.5\n2\n3\n", {}, r"a.csv:1: 'about 1.5' mixes"),
    ("v\n1\n(2.5)\n", {"missing": "skip"}, r"a.csv:3: .*negative"),
    ("v\n1\n2.5-\n", {"missing": "nan"}, r"a.csv:3: .*negative"),
    ("n/a\n2\n3\n", {}, r"a.csv:1: 'n/a'"),
    ("v\n1\n#N/A\n", {}, r"a.csv:3: '#N/A'"),
    ("v\n1\n2\n", {"header": False}, r"a.csv:1: 'v'"),
    ("t,volts\r\n0,1\r\n\r\n1,\r\n", VOLTS, r"a.csv:4: the empty cell in column 'volts'"),
    ('n,volts\n"a\nb",1\nc,x\n', VOLTS, r"a.csv:4: 'x'"),
    ("t,volts\n0,1\n", {"column": "amps"}, r"a.csv:1: there is no column 'amps'.*'t', 'volts'"),
    ("0,1.5\n", {"column": "amps"}, r"no column 'amps'.*no header"),
    ("t,volts\n0,1\n", {"column": 2}, r"no column 2.*0 to 1"),
    ("volts,volts\n0,1\n", VOLTS, r"columns 0 and 1 are both named"),
    ("when,volts\n2024-03-01,1\n", {}, r"'2024-03-01' in column 'when'.*choose with column"),
    ("site,volts\nnorth,1\n", {"column": "site", "missing": "skip"}, r"no row is left"),
    ("t,volts\n0,1,5\n1,2,5\n", VOLTS, r"a.csv:2: .*3 cells, but the header has 2.*quotes"),
    ("t,volts\n0,1,5\n1,2,5\n", {"column": 1, "missing": "skip"}, r"a.csv:2: .*3 cells"),
    ("t,volts,amps\n0,1.25,2\n1,1.2", VOLTS, r"a.csv:3: .*2 cells, but the header has 3"),
    ("1 2 3\n4 6\n7 8 9\n", {"column": 1, "missing": "nan"}, r"a.csv:2: .*2 cells"),
    ("1,5\n2\n3,25\n", {}, r"a.csv:1: '1,5' could be one number or several"),
    ("volts\n\n1,5\n2,5\n", {}, r"could be one number or several"),
    ("1,05\n2,10\n", {}, r"could be one number or several.*delimiter"),
    ("Supply voltage\n1,5\n2,5\n", {}, r"a.csv:2: .*could be one number or several"),
    ('t,volts\n0,"1,234"\n', VOLTS, r"a.csv:2: '1,234'.*thousands.*decimal"),
    ("t;volts\n0;1.234\n", dict(VOLTS, missing="skip"), r"a.csv:2: '1.234'.*thousands"),
    ("t;volts\n0;1,5\n1;2.5\n", dict(VOLTS, missing="nan"), r"a.csv:3: '2.5'.*decimal comma"),
    ("id,2020\n1,2\n3,4\n", {"column": 1}, r"a.csv:1: .*header: true"),
    ("1,\nx,y\n3,4\n5,6\n", {"column": 0}, r"a.csv:1: this looks like data"),
    ('n,volts\n"a,1\nb,2\n', VOLTS, r"a.csv:2: a quote opens"),
    ('n,volts\n"a,1\nb,2\n"c,3\n', VOLTS, r"a.csv:2: a quote opens"),
    ("v\n1\n300\n", {"dtype": "u8"}, r"a.csv:3: '300'.*does not fit in u8"),
    ("v\n1e999\n", {}, r"does not fit in f64"),
    ("", {}, r"a.csv: the file is empty"),
    (b"PK\x03\x04rest", {}, r"workbook"),
]


def saved_at_random(generator):
    """A table with a random mix of people's habits: its bytes, the column to ask for, and that column's numbers."""

    def sometimes(chance=0.3):
        return generator.random() < chance

    delimiter = generator.choice([",", ", ", ";", "; ", "\t", " ", "   ", "|"])
    spaced = delimiter.isspace() and delimiter != "\t"
    mark = "," if sometimes() else "."
    quote_all = sometimes(0.15)
    count = generator.randint(2, 6)
    columns = []
    for name in ["volts"] + generator.sample(["time", "Amps", "ch2", "site", "when"], generator.randint(0, 4)):
        style = generator.choice(["{:.0f}", "{:.1f}", "{:.2f}", "{:.6e}"])
        cells = [style.format(generator.uniform(-2000, 2000)).replace(".", mark) for _ in range(count)]
        if name == "site":
            cells = [generator.choice(["north", "Zürich", "pier 7", "a,b", "x;y"]) for _ in cells]
        if name == "when":
            cells = [generator.choice(["2024-03-01T12:00", "01.03.2024", "1 Mar 2024 12:00:01"])] * count
        columns.append([name, *cells])
    wanted = [float(cell.replace(",", ".")) for cell in columns[0][1:]]
    generator.shuffle(columns)

    def written(cell):
        return f'"{cell}"' if quote_all or (" " if spaced else delimiter[0]) in cell else cell

    end = delimiter if not spaced and sometimes(0.1) else ""
    lines = [delimiter.join(map(written, row)) + end for row in zip(*columns)]
    for extra in ("", "# checked, 2 probes"):
        if sometimes():
            lines.insert(generator.randint(1 if len(columns) > 1 else 2, len(lines)), extra)
    if sometimes():
        lines[:0] = generator.choice([["Bench log", ""], ["Run 7, pier", "Rate: 100 Hz", ""], ["# v1.2"]])
    text = generator.choice(["\n", "\r\n", "\r"]).join(lines + [""] * generator.randint(0, 2))
    column = "volts" if sometimes(0.5) else [column[0] for column in columns].index("volts")
    return text.encode(generator.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])), column, wanted


class TableTest(JobTest):
    def test_a_named_column_is_found_however_the_file_was_saved(self):
        for name, text in NAMED.items():
            with self.subTest(name):
                self.assertEqual(self.read_array(dict(VOLTS, file="a.csv"), {"a.csv": text}), WANTED)

    def test_shapes_keys_and_notations(self):
        for text, keys, wanted in OTHERS:
            with self.subTest(text=text, keys=keys):
                self.assertEqual(self.read_array(dict(keys, file="a.csv"), {"a.csv": text}), wanted)

    def test_doubt_and_damage_are_refused_with_their_place(self):
        for text, keys, pattern in REFUSED:
            with self.subTest(text=text, keys=keys):
                self.assert_fails("^invalid_input: .*" + pattern, echo(dict(keys, file="a.csv")), {"a.csv": text})

    def test_random_mixes_of_habits(self):
        generator = random.Random(4)
        for _ in range(3000 if os.environ.get("JETSUM_TEST_RELEASE") else 100):
            data, column, wanted = saved_at_random(generator)
            with self.subTest(data=data, column=column):
                self.assertEqual(self.read_array({"file": "a.csv", "column": column}, {"a.csv": data}), wanted)

    def test_large_integers_are_exact(self):
        job = {"kernel": "reduce", "op": "sum", "x": {"file": "a.TXT", "dtype": "i64"}}
        self.assertEqual(self.result(job, {"a.TXT": "9007199254740993\n-2.0\n"}), {"value": 9007199254740991})

    def test_two_columns_may_not_skip_different_rows(self):
        x, y = ({"file": "a.log", "column": name, "missing": "skip"} for name in "xy")
        job = {"kernel": "reduce", "op": "dot", "x": x, "y": y}
        self.assert_fails("skip different rows", job, {"a.log": "x,y\n1,\n,2\n3,4\n"})
        self.assertEqual(self.result(job, {"a.log": "x,y\n1,2\n-,-\n3,4\n"}), {"value": 14})

    def test_a_long_file_across_blocks_whole_and_streamed(self):
        generator = random.Random(1)
        rows = [[generator.randrange(-(10**9), 10**9) for _ in range(3)] for _ in range(20000)]
        text = "a;b;c\r\n" + "".join(";".join(map(str, row)) + "\r\n" for row in rows)
        array = {"file": "a.csv", "dtype": "i64"}
        for encoding in ("utf-8", "utf-16"):
            for options in ((), ("--memory-limit", "10K")):
                job = {"kernel": "reduce", "op": "sum", "x": array, "backend": "cpu"}
                result = self.result(job, {"a.csv": text.encode(encoding)}, options=options)
                self.assertEqual(result, {"value": sum(map(sum, rows))})
        self.assert_fails(r"a.csv:20002: 'x'", echo(array), {"a.csv": text + "1;2;x\r\n"})

    def test_a_decimal_mark_that_first_shows_late_is_found(self):
        text = "t;v\n" + "0;1\n" * 2000
        job = {"kernel": "reduce", "op": "sum", "x": {"file": "a.csv", "column": "v"}}
        for last in ("0;0,5\n", "0;0.5\n"):
            self.assertEqual(self.result(job, {"a.csv": text + last}), {"value": 2000.5})
