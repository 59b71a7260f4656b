"""Every C program in docs/examples/ runs, with no driver and on a simulated board."""

import subprocess
import unittest

from jobs import BUILD, ROOT, simulated


class ExamplePrograms(unittest.TestCase):
    def test_each_succeeds_and_prints(self):
        for source in sorted((ROOT / "docs" / "examples").glob("*.c")):
            for name, environment in (("this machine", None), ("simulated TX2", simulated("tx2"))):
                with self.subTest(example=source.name, on=name):
                    self.assertTrue(subprocess.check_output([str(BUILD / "examples" / source.stem)], env=environment))

    def test_defects_finds_each_frames_specks(self):
        for environment in (None, simulated("tx2")):
            lines = subprocess.check_output([str(BUILD / "examples" / "defects")], env=environment).splitlines()
            self.assertEqual([int(line.split()[-1]) for line in lines], [1, 2, 3, 4])
