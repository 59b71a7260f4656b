"""What real boards are known to need of the programs and the unit."""

import json
import os
import subprocess

from jobs import BUILD, ROOT, JobTest, simulated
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


class Info(JobTest):
    def gpu(self, environment):
        return json.loads(self.jetsum("info", "--json", env=environment).stdout)["gpu"]

    def test_a_jetsons_memory_clock_is_not_believed(self):
        gpu = self.gpu(simulated("tx2"))
        keys = ("warp_size", "registers_per_block", "shared_bytes_per_block", "shared_bytes_per_multiprocessor")
        self.assertEqual([gpu[key] for key in keys], [32, 32768, 48 << 10, 64 << 10])
        self.assertEqual(gpu["registers_per_multiprocessor"], 65536)
        self.assertFalse({"memory_clock_mhz", "memory_bus_bits"} & set(gpu))
        text = self.jetsum("info", env=simulated("tx2")).stdout
        self.assertIn("32768 registers", text)
        self.assertNotIn("MHz", text)

    def test_a_discrete_gpus_is(self):
        gpu = self.gpu(simulated("discrete"))
        self.assertEqual((gpu["memory_clock_mhz"], gpu["memory_bus_bits"]), (7000, 256))
        self.assertIn("7000 MHz, on a bus of 256 bits", self.jetsum("info", env=simulated("discrete")).stdout)

    def test_a_driver_that_lacks_a_library_is_not_called_missing(self):
        """Nor does a toolkit's stub, which is tried last, hide the cause."""
        self.write("empty.c", "")
        for name, needs in (("libnvidia-fatbinaryloader.so", []), ("libcuda.so.1", ["-lnvidia-fatbinaryloader"])):
            command = ["cc", "-shared", "empty.c", "-L.", "-Wl,--no-as-needed", *needs, "-o", name]
            subprocess.check_call(command, cwd=str(self.folder))
        (self.folder / "libnvidia-fatbinaryloader.so").rename(self.folder / "libcuda.so")
        problem = self.gpu(dict(os.environ, LD_LIBRARY_PATH=str(self.folder)))["problem"]
        self.assertRegex(problem, "cannot be loaded: libnvidia-fatbinaryloader.so: .*nvidia-l4t-3d-core")

    def test_each_error_that_a_user_outside_the_groups_gets_names_them(self):
        for fault, code in (("no_device", 100), ("not_supported", 801)):
            self.assertRegex(self.gpu(simulated("orin", fault))["problem"], "error {}.*video.*render".format(code))
