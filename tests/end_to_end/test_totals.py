"""Running totals: each file is added exactly once, whatever is killed, and a total never mixes."""

import base64
import calendar
import contextlib
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import time
import unittest

from jobs import ROOT, JobTest, npy, read_npy, simulated
from mounts import PRIVATE_MOUNTS
from spool_harness import recorder, wait_for, write
from standing_harness import StandingTest

STRIDE = 5 if os.environ.get("JETSUM_TEST_SANITIZED") == "1" else 1
MIDNIGHT = calendar.timegm((2026, 3, 1, 0, 0, 0))


class TotalTest(StandingTest):
    def total(self, name="all"):
        return self.site.ask("totals", name)

    def last(self, count):
        return self.site.result(self.site.lines(count)[count - 1]["id"])


class Sums(TotalTest):
    def test_statistics_are_those_of_all_the_files_together_on_any_back_end(self):
        chance = random.Random(5)
        files = [[1e6 + chance.gauss(0, 1) for _ in range(count)] for count in (7, 300, 1, 41)]
        self.site.stand("power", self.job(op=None, accumulate="all", alarms={"many": "total.count > 307"}))
        for number, numbers in enumerate(files):
            self.put("{}.csv".format(number), *map(repr, numbers))
            self.configure(backend="gpu" if number % 2 else "cpu")
            self.site.drain(**simulated("tx2"))
        result, everything = self.last(4), sum(files, [])
        self.assertEqual((result["result"]["count"], result["total_name"], result["total_files"]), (41, "all", 4))
        self.assertEqual([result["total"][key] for key in ("count", "min")], [349, min(everything)])
        self.assertAlmostEqual(result["total"]["variance"], statistics.pvariance(everything), 9)
        self.assertEqual([line["alarms"] for line in self.site.lines()], [[], [], ["many"], ["many"]])
        self.assertEqual(self.total()["total"], result["total"])

    def test_for_each_channel_row_label_and_bin_in_one_pipeline(self):
        steps = {
            "log": {"kernel": "map", "x": "$input"},
            "channels": {"kernel": "reduce", "x": "$log", "axis": 0, "op": ["max", "mean"]},
            "rows": {"kernel": "reduce", "x": "$log", "axis": 1, "op": "sum"},
            "labels": {"kernel": "reduce", "x": "$log", "by": [1, 0], "groups": 2, "op": "min"},
            "masked": {"kernel": "reduce", "x": "$log", "where": {"f": "$log > 2"}, "op": "count"},
            "dot": {"kernel": "reduce", "x": "$log", "y": "$log", "op": "dot"},
            "bins": {"kernel": "histogram", "x": "$log", "axis": 0, "bins": 2, "range": [0, 6]},
            "weighed": {"kernel": "histogram", "x": "$log", "weights": "$log", "edges": [0, 4.5, 9]},
        }
        for name in list(steps)[1:]:
            steps[name]["accumulate"] = name
        self.site.stand("power", {"watch": str(self.data / "*.csv"), "pipeline": steps})
        self.put("a.csv", "a,b", "1,2", "3,4", modified=1e9)
        self.put("b.csv", "a,b", "5,6", "7,8")
        self.site.drain()
        total = self.last(2)["total"]
        self.assertEqual([self.site.lines()[1][key + ".bins"] for key in ("total_name", "total_files")], ["bins", 2])
        self.assertEqual(total["channels"], {"max": [7, 8], "mean": [4, 5]})
        self.assertEqual((total["rows"]["values"], total["labels"]["values"]), ([14, 22], [[3, 4], [1, 2]]))
        self.assertEqual((total["masked"], total["dot"]), ({"value": 6}, {"value": 204}))
        self.assertEqual((total["bins"]["counts"], total["bins"]["above"]), ([[1, 2], [1, 2]], [1, 1]))
        self.assertEqual((total["weighed"]["counts"], total["weighed"]["edges"]), ([10, 26], [0, 4.5, 9]))

    def test_the_name_has_the_files_date_in_utc(self):
        self.site.stand("power", self.job(accumulate="volts-%F"))
        for number, offset in enumerate((-MIDNIGHT, -1, 0, 86399)):
            self.put("{}.csv".format(number), 10**number, modified=MIDNIGHT + offset)
        self.site.drain(TZ="XXX-12", **recorder(clock=-(10**9)))
        totals = {
            total["name"]: self.total(total["name"])["total"]["value"] for total in self.site.ask("totals")["totals"]
        }
        self.assertEqual(totals, {"volts-1970-01-01": 1, "volts-2026-02-28": 10, "volts-2026-03-01": 1100})
        self.assertEqual([len(line["warnings"]) for line in self.site.lines()], [1, 0, 0, 0])
        self.assertRegex(self.site.jetsum("totals").stdout, r"volts-2026-03-01 +2 files +reduce +by power")
        self.assertRegex(self.site.jetsum("totals", "volts-2026-03-01").stdout, r"value +1100\n")
        self.assertIn("the nearest is 'volts-2026-03-01'", self.site.jetsum("totals", "../volts-2026-03-01").stderr)

    def test_a_large_total_goes_to_a_file_of_the_result(self):
        self.site.stand("wide", self.job(kernel="histogram", op=None, bins=5000, range=[0, 5000], accumulate="all"))
        for name in ("a.csv", "b.csv"):
            self.put(name, 7)
        self.site.drain()
        counts = read_npy((self.site.spool / "latest/wide" / self.last(2)["total"]["counts"]["file"]).read_bytes())[2]
        self.assertEqual((counts[7], sum(counts), self.total()["total"]["counts"]), (2, 2, counts))

    def test_the_record_and_the_totals_that_version_0_2_0_stored_go_on(self):
        site = self.site
        stored = json.loads((ROOT / "tests/compatibility/standing_0.2.0.json").read_text())
        site.stand("power", stored["job"])
        for name, contents in stored["files"].items():
            (site.spool / name).parent.mkdir(exist_ok=True)
            write(site.spool / name, base64.b64decode(contents))
        # The record has dropped c.csv. Its key lies in the third level of the table, behind two that are full.
        write(site.spool / "seen/.added,power", b"\xff" * 3 * 512 + bytes(3 * 512) + bytes.fromhex("f4f8afa83b5b4380"))
        for name, rows in (("a.csv", "1,2\n3,4\n"), ("b.csv", "5,6\n"), ("c.csv", "7,8\n")):
            site.drop(name, "volts,amps\n" + rows)
            os.utime(str(site.incoming / name), (1.77e9, 1.77e9))
        site.drain()
        result = self.last(1)
        self.assertEqual((len(site.lines()), result["alarms"]), (1, ["high"]))
        self.assertEqual(result["total"]["all"], {"mean": [3, 4], "max": [5, 6]})
        self.assertEqual(self.total("bins-2026")["total"]["counts"], [3, 3])


class OnlyOnce(TotalTest):
    def test_a_file_that_changes_or_is_retried_is_not_added_again(self):
        site = self.site
        site.stand("power", self.job(accumulate="on-%F", alarms={"high": "total.value > 100"}))
        site.start()
        self.put("a.csv", 1, modified=MIDNIGHT)
        site.lines(1)
        self.put("a.csv", 1, 2, modified=MIDNIGHT + 1)
        changed = self.last(2)
        self.assertEqual((changed["result"], changed["total"]), ({"value": 3}, {"value": 1}))
        self.assertIn("not added again", changed["warnings"][0])
        self.assertIn("not added again", site.ask("retry", "--wait", "power")["warnings"][0])
        self.put("a.csv", 1, 2, 3, modified=MIDNIGHT + 86400)
        self.assertEqual((self.last(4)["status"], "total" in self.last(4)), ("ok", False))
        self.assertEqual(
            [(total["name"], total["files"]) for total in site.ask("totals")["totals"]], [("on-2026-03-01", 1)]
        )

    def test_one_that_failed_is_added_when_it_is_mended_and_a_reused_name_is_a_new_file(self):
        self.site.stand("power", self.job(accumulate="all"))
        self.site.start()
        self.put("a.csv", 1, "oops", 2)
        self.assertEqual(self.last(1)["status"], "failed")
        path = self.put("a.csv", 1, 2)
        self.assertEqual(self.last(2)["total"], {"value": 3})
        path.unlink()
        time.sleep(0.6)
        self.put("a.csv", 10)
        self.assertEqual((self.last(3)["total"], "warnings" in self.last(3)), ({"value": 13}, False))

    def test_rotated_logs_are_each_added_once_when_their_dates_run_backwards(self):
        site = self.site
        for environment in ({}, recorder(no_handles=1)):
            shutil.rmtree(str(site.spool), ignore_errors=True)
            for path in self.data.iterdir():
                path.unlink()
            site.stand("power", self.job(accumulate="all"))
            for number in range(3):
                for age in reversed(range(number)):
                    (self.data / "{}.csv".format(age)).rename(self.data / "{}.csv".format(age + 1))
                self.put("0.csv", 10**number, modified=MIDNIGHT - number)
                site.drain(**environment)
            self.assertEqual(
                [(line["total.value"], line["warnings"]) for line in site.lines()], [(1, []), (11, []), (111, [])]
            )

    def test_a_logger_with_no_clock_may_use_a_name_again_for_a_file_of_the_same_size(self):
        site = self.site
        site.stand("power", self.job(accumulate="all"))
        site.start()
        self.put("a.csv", 1, modified=0)
        site.lines(1)
        (self.data / "a.csv").unlink()
        time.sleep(0.6)
        self.put("a.csv", 2, modified=0)
        self.assertEqual(self.last(2)["total"], {"value": 3})
        site.stop()
        self.put("a.csv", 4, modified=0)
        site.drain()
        self.assertEqual((self.last(3)["result"], self.last(3)["total"]), ({"value": 4}, {"value": 3}))

    def test_backups_of_the_files_add_nothing(self):
        site = self.site
        site.stand("power", self.job(accumulate="all"))
        path = self.put("a.csv", 1)
        site.drain()
        os.link(str(path), str(site.folder / "linked"))
        site.drain()
        path.unlink()
        shutil.copy2(str(site.folder / "linked"), str(path))
        site.drain()
        path.rename(self.data / "b.csv")
        site.drain()
        self.assertEqual((self.total()["files"], len(site.lines())), (1, 1))

    def add_files_and_take_them_away(self):
        """Adds 4 batches of 260 ones, so that the record drops the first. Returns the folder that they are then in."""
        site = self.site
        self.configure(waits={"settle": 0})
        site.stand("power", self.job(accumulate="all"))
        away = site.folder / "away"
        away.mkdir()
        steps = []
        for batch in range(4):
            paths = [self.put("{}-{}.csv".format(batch, number), 1) for number in range(260)]
            steps += [step for step in self.steps_of(site.drain) if step[0] in ("sync", "rename")]
            for path in paths:
                path.rename(away / path.name)
        self.assertLess((site.spool / "seen/power").stat().st_size, 40 * 4 * 260, "the record has dropped no file")
        first = steps.index(("sync", "seen/.added,power"))
        rewrite = [("sync", "seen"), ("sync", "seen/.new"), ("rename", "seen/.new", "seen/power")]
        self.assertEqual(steps[first + 1 : first + 4], rewrite, "a file is dropped only once the table has it")
        return away

    def test_files_that_return_after_hundreds_of_others_are_not_added_again(self):
        site = self.site
        away = self.add_files_and_take_them_away()
        for number in range(0, 258, 2):
            (away / "0-{}.csv".format(number)).rename(self.data / "renamed-{}.csv".format(number))
            shutil.copy2(str(away / "0-{}.csv".format(number + 1)), str(self.data))
        self.put("1-0.csv", 5)  # a new file under an old name
        site.drain()
        self.assertEqual((self.total()["total"], len(site.lines())), ({"value": 4 * 260 + 5}, 4 * 260 + 1))

        write(away / "0-259.csv", "1\n2\n")
        (away / "0-259.csv").rename(self.data / "0-259.csv")
        site.drain()
        grown = self.last(4 * 260 + 2)
        self.assertEqual((grown["result"], grown["total"]), ({"value": 3}, {"value": 4 * 260 + 5}))
        self.assertIn("not added again", grown["warnings"][0])

    def test_dropped_files_run_again_without_the_record_and_are_known_once_it_is_put_back(self):
        site = self.site
        away = self.add_files_and_take_them_away()
        record = site.spool / "seen/power"
        record.rename(away / "record")
        (away / "0-0.csv").rename(self.data / "0-0.csv")
        site.drain()
        self.assertIn("may hold this file already", self.last(4 * 260 + 1)["error"]["message"])
        (away / "record").replace(record)
        site.drain()
        self.assertEqual((self.total()["total"], len(site.lines())), ({"value": 4 * 260}, 4 * 260 + 1))

    def test_a_ticket_that_comes_back_from_a_backup_is_not_run_again(self):
        site = self.site
        site.stand("power", self.job(accumulate="all"))
        self.put("a.csv", 1)
        site.drain()
        (site.spool / "done/power~1").rename(site.spool / "active/power~1")
        site.drain()
        self.assertEqual((self.total()["files"], len(site.lines()), site.entries("active")), (1, 1, []))

    def test_a_step_that_fails_later_leaves_the_total_alone(self):
        steps = {"sum": self.job(watch=None, accumulate="all"), "bad": {"kernel": "sobel", "image": "$input"}}
        self.site.stand("power", {"watch": str(self.data / "*.csv"), "pipeline": steps})
        self.put("a.csv", 1)
        self.site.drain()
        self.assertEqual((self.last(1)["error"]["step"], self.site.ask("totals")), ("bad", {"totals": []}))
        self.assertEqual(list(self.site.spool.glob("active/.total,*")), [])


class NeverMixed(TotalTest):
    def test_an_edit_that_changes_its_meaning_is_an_error_and_any_other_is_not(self):
        site = self.site
        volts = self.job(x={"file": "$input", "column": "volts"}, ddof=0, accumulate="all")
        respelt = dict(reversed(list(volts.items())), ddof=0.0, priority=2, alarms={"any": "value > 0"})
        amps = dict(volts, x={"file": "$input", "column": "amps"})
        for number, job in enumerate((volts, respelt, amps)):
            site.stand("power", job)
            self.put("{}.csv".format(number), "volts,amps", "12,3")
            site.drain()
        self.assertRegex(self.last(3)["error"]["message"], "'all' does not match the job, which has been edited")
        self.assertEqual(self.total()["total"], {"value": 24})
        site.stand("power", volts)
        site.jetsum("retry", "power")
        site.drain()
        self.assertEqual(self.total()["total"], {"value": 36})

    def test_another_job_a_lost_record_another_type_and_damage_are_errors(self):
        site = self.site
        job = self.job(watch=str(self.data / "*.npy"), accumulate="all")
        site.stand("power", job)
        write(self.data / "a.npy", npy([1], "<i2"))
        site.drain()
        total = site.spool / "totals/all"
        sound = total.read_bytes()
        for count, (message, change) in enumerate(
            [
                ("does not fit the total", lambda: write(self.data / "b.npy", npy([1.5]))),
                (
                    "is damaged",
                    lambda: (write(total, sound[:-9] + b"?" + sound[-8:]), write(self.data / "b.npy", npy([1], "<i2"))),
                ),
                (
                    "may hold this file already",
                    lambda: (write(total, sound), (self.data / "b.npy").unlink(), (site.spool / "seen/power").unlink()),
                ),
                ("belongs to the standing job 'power'", lambda: site.stand("renamed", job)),
            ],
            2,
        ):
            change()
            site.drain()
            self.assertIn(message, self.last(count)["error"]["message"])
        self.assertEqual(total.read_bytes(), sound)

    def test_columns_that_change_places_do_not_add_up(self):
        self.site.stand("power", self.job(axis=0, accumulate="all"))
        for number, header in enumerate(("volts,amps", "amps,volts", "volts,current")):
            self.put("{}.csv".format(number), header, "12,3", modified=1e9 + number)
        self.site.drain()
        self.assertIn("its column 'amps' is number 0, and was 1", self.last(2)["error"]["message"])
        self.assertEqual(self.total()["total"], {"values": [24, 6]})

    def test_edges_that_follow_the_data_do_not_add_up(self):
        steps = {
            "all": {"kernel": "reduce", "x": "$input"},
            "bins": {"kernel": "histogram", "x": "$input", "range": [0, "$all.max"], "accumulate": "all"},
        }
        self.site.stand("power", {"watch": str(self.data / "*.csv"), "pipeline": steps})
        self.put("a.csv", 1, modified=1e9)
        self.put("b.csv", 2)
        self.site.drain()
        self.assertIn("it has other edges", self.last(2)["error"]["message"])


class Keys(JobTest):
    def test_what_can_have_no_total_is_refused_and_a_trial_keeps_none(self):
        job = {"watch": "*.csv", "kernel": "reduce", "x": "$input", "accumulate": "all"}
        how = {"files": {"a.csv": "1\n2\n"}, "options": ("--input", "a.csv")}
        for pattern, keys in [
            ("needs watch", {"watch": None}),
            ("percentile", {"op": ["mean", "p95"]}),
            ("partial", {"window": 2, "partial": True}),
            ("cumulative", {"op": "sum", "cumulative": True}),
            ("groups", {"by": [0, 1]}),
            ("range", {"kernel": "histogram"}),
            ("only for reduce and histogram", {"kernel": "map"}),
            ("must name a total", {"accumulate": "../%F"}),
            ("must name a total", {"accumulate": "%D"}),
            ("must name a total", {"accumulate": True}),
        ]:
            self.assert_fails("invalid_job.*" + pattern, dict(job, **keys), **how)
        reply = self.run_job(dict(job, alarms={"any": "total.sum == 3"}), **how)
        self.assertEqual((reply["alarms"], "total" in reply), (["any"], False))


class CrashTest(TotalTest):
    """File N holds 2^N, so the total shows just which files are in it, and how often."""

    def setUp(self):
        super().setUp()
        self.configure(waits={"settle": 0}, limits={"attempts": 100})
        steps = {name: self.job(watch=None, accumulate=name) for name in ("all", "twin")}
        self.standing_job = {"watch": str(self.data / "*.csv"), "pipeline": steps}

    def assert_each_once(self, count):
        site = self.site
        for name in ("all", "twin"):
            self.assertEqual((self.total(name)["total"], self.total(name)["files"]), ({"value": 2**count - 1}, count))
        lines = site.lines()
        self.assertEqual([line["line"] for line in lines], list(range(1, count + 1)))
        self.assertEqual(sorted(line["result.all.value"] for line in lines), [2**number for number in range(count)])
        self.assertEqual(sorted(line["id"] for line in lines), site.entries("done"))
        self.assertEqual(site.entries("failed") + site.entries("active"), [])
        self.assertEqual(list(site.spool.glob("active/.total,*")) + list(site.spool.glob("active/.receipt,*")), [])
        self.assertEqual(json.loads((site.spool / "latest/power/result.json").read_text()), site.ask("show", "power"))


class Crashes(CrashTest):
    def test_a_kill_before_each_step_on_the_file_system(self):
        site = self.site
        steps = site.folder / "steps"
        for number in range(2):
            self.put("{}.csv".format(number), 2**number)
        for step in range(1, 1000, STRIDE):
            shutil.rmtree(str(site.spool), ignore_errors=True)
            site.stand("power", self.standing_job)
            write(steps, "")
            if site.drain(**recorder(log=steps, kill_at=step)) != 0:
                self.assertEqual(site.drain(), 0)
            with self.subTest(step):
                self.assert_each_once(2)
            if "killed" not in steps.read_text():
                break
        self.assertGreater(step, 60)

    def test_kills_at_seeded_random_moments(self):
        site = self.site
        site.stand("power", self.standing_job)
        chance = random.Random(21)
        files = 0
        for _ in range(0, 25, STRIDE):
            site.start()
            worker = site.worker()
            for files in range(files + 1, files + 3):  # noqa: B020
                self.put("{}.csv".format(files), 2 ** (files - 1))
            time.sleep(chance.uniform(0, 0.004))
            if chance.random() < 0.5:
                os.kill(worker, signal.SIGKILL)
                wait_for(lambda worker=worker: site.worker() != worker, pause=0.001)
            site.kill()
        self.assertEqual(site.drain(), 0)
        self.assert_each_once(files)

    def test_each_step_finds_what_it_relies_on_synced(self):
        """So that a power cut leaves only states that some kill leaves too."""
        site = self.site
        site.stand("power", self.job(accumulate="all"))
        path = self.put("0.csv", 1)
        steps = self.steps_of(site.drain)
        ticket, staged, receipt = "active/power~1", "active/.total,1,0", "active/.receipt,1,1,power~1"
        accept = ("rename", ticket + "/.job.partial", ticket + "/power.yaml")
        publish = ("rename", ticket, "done/power~1")
        commit = ("rename", staged, "totals/all")
        record = ("rename", "seen/.new", "seen/power")
        self.assert_in_order(steps, ("sync", "seen/.new"), record, ("sync", "seen"), accept)
        self.assert_in_order(steps, ("sync", ticket + "/.standing"), ("sync", accept[1]), ("sync", ticket), accept)
        self.assert_in_order(steps, ("sync", str(path)), ("sync", ticket + "/result.json"), ("sync", ticket), publish)
        self.assert_in_order(steps, ("sync", staged), ("sync", receipt), ("sync", "active"), publish)
        self.assert_in_order(steps, publish, ("sync", "done"), ("sync", "active"), commit, ("sync", "totals"))
        for synced in ("totals", "seen/power", "results.jsonl", "latest"):
            self.assert_in_order(steps, publish, ("sync", synced), ("unlink", receipt))

    def test_a_power_cut_that_loses_all_that_followed_the_result(self):
        site = self.site
        site.stand("power", self.standing_job)
        self.put("0.csv", 1)
        site.drain()
        before = {path: path.read_bytes() for path in (site.spool / "seen/power", site.spool / "results.jsonl")}
        self.put("1.csv", 2)
        self.assertNotEqual(site.drain(**recorder(log=site.folder / "steps", kill_before="results.jsonl")), 0)
        for path, contents in before.items():
            write(path, contents + path.read_bytes()[len(contents) :][:9])
        self.put("2.csv", 4)
        self.assertEqual(site.drain(), 0)
        self.assert_each_once(3)


@unittest.skipUnless(
    PRIVATE_MOUNTS and os.path.exists("/dev/loop-control") and subprocess.getstatusoutput("losetup --find")[0] == 0,
    "needs root and loop devices",
)
class PowerCuts(CrashTest):
    """The spool and the files lie on an ext4 image. A copy of it, taken at the kill, has only what reached the disk."""

    @contextlib.contextmanager
    def mounted(self, image):
        subprocess.check_call(["mount", "-o", "loop,commit=600", str(image), str(self.disk)])
        try:
            yield
        finally:
            subprocess.check_call(["umount", "--lazy", str(self.disk)])

    def test_a_cut_before_each_step_on_the_file_system(self):
        site = self.site
        self.disk, self.data = self.data, self.data / "logs"
        site.spool = self.disk / "spool"
        self.configure(waits={"settle": 0})
        fresh, live, cut, steps = (site.folder / name for name in ("fresh", "live", "cut", "steps"))
        subprocess.check_output(["mkfs.ext4", "-q", "-b", "1024", str(fresh), "4M"])
        with self.mounted(fresh):
            self.data.mkdir()
            (site.spool / "standing").mkdir(parents=True)
            write(
                site.spool / "standing/power.yaml", json.dumps(dict(self.standing_job, watch=str(self.data / "*.csv")))
            )
        for step in range(1, 1000, 1 if os.environ.get("JETSUM_TEST_RELEASE") else 7):
            shutil.copy(str(fresh), str(live))
            write(steps, "")
            with self.mounted(live):
                for number in range(2):
                    write(self.data / "{}.csv".format(number), "{}\n".format(2**number))
                site.drain(**recorder(log=steps, kill_at=step))
                shutil.copy(str(live), str(cut))
                announced = [line["id"] for line in site.lines()]
            with self.mounted(cut), self.subTest(step):
                self.assertEqual([job_id for job_id in announced if not site.result_folder(job_id)], [])
                for number in range(2):
                    path = self.data / "{}.csv".format(number)
                    if not path.exists() or path.stat().st_size == 0:  # the logger did not sync it, and nor had we
                        write(path, "{}\n".format(2**number))
                self.assertEqual(site.drain(), 0, site.log())
                self.assert_each_once(2)
            if "killed" not in steps.read_text():
                break
        self.assertGreater(step, 60)
