"""What real boards are known to need of the programs and the unit."""

import os
import subprocess

from jobs import BUILD, ROOT, JobTest
from spool_harness import SpoolTest, sum_job, write


class Unit(JobTest):
    def installed_unit(self, *settings):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
        command = ["make", "-C", str(ROOT), "--old-file=all", "install", "BUILD={}".format(BUILD), "UNITDIR=/units"]
        subprocess.check_output(command + ["DESTDIR={}".format(self.folder), *settings], env=environment)
        lines = (self.folder / "units/jetsumd.service").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))

    def test_it_follows_thors_module_loader_without_needing_it(self):
        loader = "nv-load-display-modules.service"
        self.assertEqual([key for key, value in self.installed_unit().items() if loader in value.split()], ["After"])

    def test_only_a_tk1_goes_without_an_ambient_capability(self):
        self.assertEqual(self.installed_unit("ARCH=arm64")["AmbientCapabilities"], "CAP_LEASE")
        self.assertEqual(self.installed_unit("ARCH=armhf")["AmbientCapabilities"], "")


class Jobs(JobTest):
    def test_what_libyaml_0_1_7_refuses(self):
        self.write("log_12:30:00.csv", "1\n2\n")
        for text in (
            "kernel: reduce\nop: sum\nx: {file: log_12:30:00.csv}\n",
            '{"kernel": "reduce", "op": "sum", "x": ".\\/log_12:30:00.csv"}',
            "%YAML 1.2\n---\n{kernel: reduce, op: sum, x: [1, 2]}\n",
        ):
            with self.subTest(text):
                self.assertEqual(self.result(text)["value"], 3)


class Power(SpoolTest):
    def watts(self, files):
        sysfs = self.site.folder / "sys"
        for name, text in files.items():
            path = sysfs / "bus/i2c/drivers" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, "{}\n".format(text))
        self.site.configure(sysfs=str(sysfs))
        self.site.start()
        self.site.drop("job.yaml", sum_job())
        return self.site.timings(1)[0].get("power_w")

    def ina3221(self, address, *rails):
        """Each rail is a label, millivolts and milliamperes."""
        return {
            "ina3221/{}/hwmon/hwmon1/{}".format(address, name.format(channel)): value
            for channel, rail in enumerate(rails, 1)
            for name, value in zip(("in{}_label", "in{}_input", "curr{}_input"), rail)
        }

    def test_an_agx_orins_memory_is_counted_once(self):
        rails = ("VDD_GPU_SOC", 20000, 150), ("VDD_CPU_CV", 20000, 50), ("VIN_SYS_5V0", 5000, 800)
        files = self.ina3221("1-0040", *rails)
        files.update(self.ina3221("1-0041", ("NC", 0, 0), ("VDDQ_VDD2_1V8AO", 5000, 200)))
        self.assertEqual(self.watts(files), 3 + 1 + 4)

    def test_thors_total_has_a_monitor_of_its_own(self):
        files = self.ina3221("2-0040", ("VDD_GPU", 20000, 200), ("VDD_CPU_SOC_MSS", 20000, 300))
        files["ina238/2-0044/hwmon/hwmon5/power1_input"] = 21500000
        self.assertEqual(self.watts(files), 21.5)
