"""Loggers' and instruments' tables: what is left out or taken in on a guess gets a warning, and nothing else does."""

import calendar
import datetime
import json
import random

from jobs import JobTest

V = {"column": "v"}
SKIP = {"column": "v", "missing": "skip"}
SKIP_SECOND = {"column": 1, "missing": "skip"}
LOG = "t,v\n1,10\n2,20\n3,60\n"
SITES = "site,v\nnorth,10\nsouth,20\neast,60\n"
FIXED = "t,v\n" + "".join(f"{row},230.{row}5\n" for row in range(9))
FIXED_VALUES = [float(f"230.{row}5") for row in range(9)]

# The file, the keys beside it, and the array.
QUIET = [
    ("power\n19 W\nN/A\n20 W\n", {"missing": "skip"}, [19, 20]),
    ("1 nan\n2 nan\n", {}, [[1, "nan"], [2, "nan"]]),
    ("v id\n3.5 A0\n4.5 A1\n", {"missing": "nan"}, [[3.5, "nan"], [4.5, "nan"]]),
    ("t,v\n0,5 W\n1,7 W\n", {}, [[0, 5], [1, 7]]),
    ("v\n0,5 W\n1,7 W\n", {}, [0.5, 1.7]),
    ("v,a\n1970-01-02,1\nNaN,2\n1970-01-03,3\n", SKIP, [86400, 172800]),
    ("v,state\n6.5 W,on\n7.5 W,off\n8.5 W,NaN\n", {"column": 0}, [6.5, 7.5, 8.5]),
    ("t\tv\n1\t20\n2\t30\n", {}, [[1, 20], [2, 30]]),
    ("1\t-5\n2\t-5\n", {}, [[1, -5], [2, -5]]),
    ("Time (ms),ADC [counts]\n0,512\n10,498\n", {}, [[0, 512], [10, 498]]),
    ("Time(ms),ADC\n0,512\n10,498\n", {"column": 0}, [0, 10]),
    ("Volts (rms, 1 s)\n0,5\n1,25\n", {}, [0.5, 1.25]),
    ("Volts (rms\n0,5\n1,25\n", {}, [0.5, 1.25]),
    ("a,1\nb,off\nc,3\nd,off\ne,5\n", SKIP_SECOND, [1, 3, 5]),
    ("id,v,note\na,1\nb,2,x\nc,3,y\n", V, [1, 2, 3]),
    ("a,1\nb,2\nc,off\nd,4\n", SKIP_SECOND, [1, 2, 4]),
    ("note,v\nok,1\nnote,v\n,2\n", {"column": 1}, [1, 2]),
    ("id,site,v\nA,x,1\n\nB,y,\nC,z,2\n", SKIP, [1, 2]),
    ("X,v,Start,Increment,\r\nSequence,Volt,-2e-03,1e-03,\r\n0,0.25,\r\n1,-0.5,\r\n", V, [0.25, -0.5]),
    ("X,v,Start\n,mV,0.5\n0,0.25\n1,-0.5\n", {"column": 1}, [0.25, -0.5]),
    ("x-axis,1,2\nsecond,Volt,Volt\n-1e-3,0.5,3\n0,1.5,4\n", {"column": 2}, [3, 4]),
    ("Record Length,3,,-0.5,7\nSample Interval,0.5,,0,8\n,,,0.5,9\n", {"column": 4}, [7, 8, 9]),
    (
        "Channels\t2\t\nSamples\t2\t2\nX0\t0\t0\nStep\t1\t1\nX\tA\tB\tComment\n\t1.5\t3\n\t2.5\t4\n",
        {"column": 1},
        [1.5, 2.5],
    ),
    ("Samples\t2\t\nX0\t0\t\nX\tA\tComment\n0\t1.5\n1\t2.5\n", {"column": 1}, [1.5, 2.5]),
    ("when,v\nUTC,Tesla\n2024-01-01,1\n2024-01-02,2\n", V, [1, 2]),
    (
        "time, v, load\n2024/05/01 10:00:00, 31.25 W, 5 %\n2024/05/01 10:00:01, 45.5 W, 80 %\n",
        {"column": [1, 2]},
        [[31.25, 5], [45.5, 80]],
    ),
    ("t;v\n0;1,5°C\n1;-2e1°C\n2;n/a\n".encode("cp1252"), SKIP, [1.5, -20]),
    ("v\n12%\n13.5%\n", {}, [12, 13.5]),
    ("v\n9.8 m/s2\n-1 m/s2\n", V, [9.8, -1]),
    (" 1.0E+00  0.25E+00\n 2.0E+00  0.31-101\n 3.0E+00 -0.5+100\n", {"column": 1}, [0.25, 0.31e-101, -0.5e100]),
    ("v\n-nan(ind)\n1.#INF\n-1.#INF00e+000\n-1.#IND00\n1.#QNAN\n", {}, ["nan", "inf", "-inf", "nan", "nan"]),
    (LOG + "\0" * 200000, V, [10, 20, 60]),
    (LOG + "\0" * 4096 + "4,5\n", {"column": 0}, [1, 2, 3, 4]),
    (LOG, {"column": [-1, 0]}, [[10, 1], [20, 2], [60, 3]]),
    ("Rate,5\nt,v\ns,mV\n1,10\nRate,5\nt,v\ns,mV\n2,20\n", V, [10, 20]),
    (LOG + "T,V\n4,5\n", SKIP, [10, 20, 60, 5]),
    (LOG + "#4,99\n# probe, 2\n5,E42\n\nOperator,Bob\n", SKIP, [10, 20, 60]),
    (LOG + "Mean,30\n", {"column": "t"}, [1, 2, 3]),
    (LOG + "4,2", V, [10, 20, 60, 2]),
    ("t,v,a\n0,230,1\n1,23", {"column": "t", "missing": "skip"}, [0, 1]),
    ("site,v\nnorth,1\nsouth,2\neast,3\n", V, [1, 2, 3]),
    ("id,v\nA7,1\n12,2\n13,3\nB2,4\n", V, [1, 2, 3, 4]),
    ("north,1,2\nsouth,3.5,4\neast,5,6\n", {"column": 1}, [1, 3.5, 5]),
    ("t,STRASSE,\u03a3\u038c\u03a3\n0,1,2\n", {"column": ["straße", "\u03c3\u03cc\u03c2"]}, [[1, 2]]),
]

# The file, the keys beside it, the array, the warning, the keys that settle it, and the array with those.
WARNED = [
    (LOG + "Min,10\nStdDev,26.46\n", V, [10, 20, 60], r":5: 'Min,10' was left out.*rows: 3", {"rows": 3}, [10, 20, 60]),
    (LOG + "Среднее,30\n", V, [10, 20, 60], r":5: .*summary.*rows: 4", {"rows": 4}, [10, 20, 60, 30]),
    (LOG + "\nSamples,3\nEnd of log\n", V, [10, 20, 60], r":6: .*left out", {"rows": 3}, [10, 20, 60]),
    (LOG + "spare,7\n", V, [10, 20, 60, 7], r":5: 'spare,7' was read as data", {"rows": 4}, [10, 20, 60, 7]),
    (LOG + "Sum,90\n4,1\n", V, [10, 20, 60, 90, 1], r":5: .*label", {"rows": 3}, [10, 20, 60]),
    (LOG + ",90\n", V, [10, 20, 60, 90], r":5: .*may be a summary", {"rows": 3}, [10, 20, 60]),
    (SITES + "Min,10\nMax,60\nTotal,90\n", V, [10, 20, 60], r":5: .*left out", {"rows": 3}, [10, 20, 60]),
    (SITES + "west,60\nTotal,1\n", V, [10, 20, 60, 60], r":6: .*left out", {"rows": 4}, [10, 20, 60, 60]),
    (SITES + "Min,10\nMax,60\n", V, [10, 20, 60, 10, 60], r":5: .*may be a summary", {"rows": 3}, [10, 20, 60]),
    ("id,2020,2021\nA,1500,1800\n", {"column": 1}, [2020, 1500], r":1: .*header", {"header": True}, [1500]),
    (SITES + "Gesamt,90\n", V, [10, 20, 60, 90], r":5: .*may be a summary", {"rows": 3}, [10, 20, 60]),
    ("t,v\nRange,10\nOffset,1\n0,2\n1,3\n", V, [2, 3], r":2: 'Range,10'.*first_line: 4", {"first_line": 4}, [2, 3]),
    ("t,v\nzero,10\n0,2\n1,3\n", {"column": 1}, [2, 3], r":2: .*setting", {"first_line": 2}, [10, 2, 3]),
    (
        "land,2019,2020\nFR,67,68\nDE,83,84\n",
        {"column": 1},
        [2019, 67, 83],
        r":1: .*header",
        {"header": True},
        [67, 83],
    ),
    ("Time (s,Volts\n0,5\n1,7\n", {}, [0.5, 1.7], r":1: .*one name", {"delimiter": "comma"}, [[0, 5], [1, 7]]),
    ("U [V, rms (1)\n0,5\n1,7\n", {}, [0.5, 1.7], r":1: .*one name", {"delimiter": "none"}, [0.5, 1.7]),
    ("Rate|100\nid|v\na|1\nb|2\n", SKIP_SECOND, [100, 1, 2], r":1: 'Rate.100'.*skip: 1", {"skip": 1}, [1, 2]),
    ("Rate,100\n\nid,v\na,1\nb,2\n", SKIP_SECOND, [100, 1, 2], r":3: .*skip: 2", {"skip": 2}, [1, 2]),
    ("Rate,100\nt,v\n0 s,1\n1 s,2\n", SKIP_SECOND, [100, 1, 2], r":1: .*setting", {"skip": 1}, [1, 2]),
    ("Rate,100\n0ms,1\n5ms,2\n", {"column": 1}, [100, 1, 2], r":1: .*first_line: 2", {"first_line": 2}, [1, 2]),
    ("Rate;100\na;1;x\nb;2;y\n", {"column": 1}, [100, 1, 2], r":1: .*setting", {"first_line": 2}, [1, 2]),
    ("t,v\nzero,9\n0 s,1\n1 s,2\n", V, [9, 1, 2], r":2: .*or 2 to keep", {"first_line": 2}, [9, 1, 2]),
    ("a,1\nb,off\nc,3\n", SKIP_SECOND, [1, 3], r":1: .*header: false", {"header": False}, [1, 3]),
    ("0,1,2\n.5,.5,.5\n.1,.2,.3\n", {"column": 2}, [2, 0.5, 0.3], r":1: .*header", {"header": False}, [2, 0.5, 0.3]),
    ("run,v\n#1,1.5\n#2,2.5\nspare,4\n", V, [4], r":2: '#1,1.5'.*comments", {"comments": False}, [1.5, 2.5, 4]),
    ("run,v\n#1,1.5\n", V, [], r":2: .*comment", {"comments": True}, []),
    ("t,v\n2024-01-01,1\n########,2\n2024-01-03,3\n", V, [1, 3], r":3: .*comment", {"comments": False}, [1, 2, 3]),
    ("v\n1\n2\n\namps\n9\n", SKIP, [1, 2, 9], r":5: 'amps'.*second header.*rows: 2", {"rows": 2}, [1, 2]),
    ("t,v\n0,12.5\n1,12.75 V\n2,13\n", SKIP, [12.5, 13], r":3: '12.75 V'.*missing: error", {"rows": 1}, [12.5]),
    ("t,v\n0,5 W\n", {"missing": "nan"}, [[0, "nan"]], r":2: '5 W'.*set column", {"column": [0, 1]}, [[0, 5]]),
    ("v\n1\n4.7k\n", {"missing": "nan"}, [1, "nan"], r":3: '4.7k'", {"rows": 1}, [1]),
    ("t,v,a\n0,230,1\n1,231,2\n2,23", SKIP, [230, 231], r":4: '2,23' is cut short", {"rows": 3}, [230, 231, 23]),
    (FIXED + "9,230.9", V, [*FIXED_VALUES, 230.9], r":11: .*cut short", {"rows": 9}, FIXED_VALUES),
    (LOG + "4,2\0\0\0", V, [10, 20, 60, 2], r":5: .*cut short", {"rows": 3}, [10, 20, 60]),
]

REFUSED = [
    ("t,v\n-,-\n0,1\n1,2\n", V, r":2: '-'.*first_line: 3 if the row holds units"),
    ("t,v\n0,1\nt,v,w\n2,3,4\n", SKIP, r":2: this looks like data"),
    ("t,v\n0,1\n\nt,amps\n0,10\n", SKIP, r":4: 't,amps'.*second header.*rows: 1.*skip: 3"),
    ("t,v\n0,1\nv,t\n10,2\n", SKIP, r":3: .*second header"),
    ("  1.00-102.25\n  2.00 -99.75\n  3.00 -98.75\n", {"column": 1}, r":1: .*102.25"),
    ("  1.00 -99.25\n  2.00-102.25\n  3.00 -98.75\n", {"column": 1, "missing": "skip"}, r":2: .*102.25"),
    ("v\n1 V\n2 mV\n", V, r":2: '1 V'.*whole column has the same"),
    ("v\n" + "1 V\n" * 600 + "2 mV\n", SKIP, r":602: '2 mV'.*not in 'V'"),
    ("v\n" + "1 V\n" * 600 + "2\n", SKIP, r":602: '2'.*not in 'V'"),
    ("v\n4k7\n", V, r":2: '4k7'"),
    ("v,a\n01/02/2024 10:00,1\n", V, r":2: .*time_format"),
    ("v,a\n01/02/2024 10:00,1\n", SKIP, r"time_format"),
    ("v,a\n2023-02-28,1\n2023-02-29,1\n", V, r":3: '2023-02-29'"),
    ("v,a\n2024-01-01 10:00 PM,1\n", V, r":2: .*time_format"),
    ("v,a\n31/04/2024,1\n", dict(V, time_format="%d/%m/%Y"), r":2: '31/04/2024'.*fits the time_format"),
]


class StructureTest(JobTest):
    def read(self, text, keys):
        reply = self.run_job({"kernel": "map", "x": dict(keys, file="a.csv")}, {"a.csv": text})
        self.assertEqual(reply["status"], "ok", reply.get("error"))
        return reply["result"]["values"], reply.get("warnings", [])

    def test_ordinary_files_are_read_without_a_warning(self):
        for text, keys, wanted in QUIET:
            with self.subTest(text=text[:100], keys=keys):
                self.assertEqual(self.read(text, keys), (wanted, []))

    def test_a_guess_gets_one_warning_which_its_key_settles(self):
        for text, keys, guessed, pattern, settling, settled in WARNED:
            with self.subTest(text=text, keys=keys):
                values, warnings = self.read(text, keys)
                self.assertEqual((values, len(warnings)), (guessed, 1), warnings)
                self.assertRegex(warnings[0], "^a.csv" + pattern)
                self.assertEqual(self.read(text, dict(keys, **settling)), (settled, []))

    def test_what_would_be_a_wrong_number_is_refused(self):
        for text, keys, pattern in REFUSED:
            with self.subTest(text=text[:100], keys=keys):
                job = {"kernel": "map", "x": dict(keys, file="a.csv")}
                self.assert_fails("^invalid_input: a.csv.*" + pattern, job, {"a.csv": text})

    def test_a_footer_far_below_the_sample_is_left_out_of_both_columns(self):
        text = "t,v\n" + "".join(f"{row},{row % 7}\n" for row in range(3000)) + "Max,6\nRMS,3.6\n"
        job = {"kernel": "reduce", "op": "dot", "x": {"file": "a.csv", "column": "t"}, "y": dict(V, file="a.csv")}
        reply = self.run_job(job, {"a.csv": text})
        self.assertEqual(reply["result"], {"value": sum(row * (row % 7) for row in range(3000))})
        self.assertRegex("".join(reply["warnings"]), "^a.csv:3002: 'Max,6'")

    def test_times_match_the_calendar_in_every_spelling(self):
        generator = random.Random(3)
        start = datetime.datetime(1900, 1, 1)
        times = [start + datetime.timedelta(seconds=generator.randrange(7 * 10**9)) for _ in range(300)]
        times += [datetime.datetime(2000, 2, 29, 23, 59, 59), datetime.datetime(2100, 3, 1)]
        times += [datetime.datetime(2024, 6, 1, 23, 58) + datetime.timedelta(seconds=17 * row) for row in range(12)]
        for spelling, time_format, shift in [
            ("%Y-%m-%dT%H:%M:%SZ", None, 0),
            ("%Y/%m/%d %H:%M:%S.25", None, 0.25),
            ("%Y-%m-%d %H:%M:%S,5 -0330", None, 12600.5),
            ("%Y%m%dT%H%M%S+01", None, -3600),
            ("%d.%m.%Y %H:%M:%S+02:00", "%d.%m.%Y %H:%M:%S%z", -7200),
            ("%m/%d/%Y %I:%M:%S.125 %p", "%m/%d/%Y %I:%M:%S.%f %p", 0.125),
        ]:
            with self.subTest(spelling):
                text = "t;v\n" + "".join(time.strftime(spelling) + ";7\n" for time in times)
                wanted = [[calendar.timegm(time.timetuple()) + shift, 7] for time in times]
                self.assertEqual(self.read(text, {"column": ["t", "v"], "time_format": time_format}), (wanted, []))

    def test_times_alone_and_between_blanks(self):
        self.assertEqual(self.read("t\n1970-01-02\n1970-1-3 0:01\n", {"column": "t"}), ([86400, 172860], []))
        self.assertEqual(self.read("1970-01-02 00:00:05 1.5\n", {"column": [0, 2]}), ([[86405, 1.5]], []))
        self.assertEqual(self.read("t\n2 Jan 1970\n", {"column": "t", "time_format": "%d %b %Y"}), ([86400], []))
        self.assertEqual(self.read("t,v\n19700102,1\n", {"column": "t", "time_format": "%Y%m%d"}), ([86400], []))

    def test_thousands_of_columns_are_found_by_name(self):
        names = [f"c{column}" for column in range(4000)]
        text = ",".join(names) + "\n" + ",".join(map(str, range(4000))) + "\n"
        self.assertEqual(
            self.read(text, {"column": [name.upper() for name in names[::-1]]})[0], [list(range(4000))[::-1]]
        )

    def test_check_shows_how_a_table_was_read_and_run_prints_the_warning(self):
        self.write("a.csv", "Bench\n\nt;v\ns;mV\n1;10\n2;\n# note\n3;30\nMean;20\n")
        self.write("job.yaml", {"kernel": "reduce", "x": dict(SKIP, file="a.csv")})
        report = json.loads(self.jetsum("check", "--json", "job.yaml").stdout)
        reasons = [(4, "heading"), (6, "missing value"), (7, "comment"), (9, "summary")]
        wanted = {"key": "x", "file": "a.csv", "delimiter": "semicolon", "header_line": 3, "first_line": 5}
        wanted.update(
            last_line=8, rows=2, rows_left_out=4, left_out=[{"line": at, "reason": why} for at, why in reasons]
        )
        self.assertEqual(report["tables"], [wanted])
        shown = self.jetsum("check", "job.yaml").stdout
        self.assertIn("delimiter semicolon; header on line 3; 2 rows from line 5 to 8; 4 left out: line 4", shown)
        for text in (shown, self.jetsum("run", "job.yaml").stdout):
            self.assertIn("warning: " + report["warnings"][0], text)
