"""The kernel suite notices a change in the text that the driver is given: in an image, or in generated code."""

import subprocess
import unittest

from jobs import BUILD, simulated


def run_suite(program, code, edit):
    environment = dict(simulated("tx2"), JETSUM_TEST_BACKEND="gpu", JETSUM_TEST_REQUIRE_GPU="1")
    environment.update(JETSUM_SIMULATE_CODE=code, JETSUM_SIMULATE_EDIT=edit)
    command = [str(BUILD / "tests" / program)]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)


class PlantedFaults(unittest.TestCase):
    def assert_noticed(self, program, code, edit):
        outcome = run_suite(program, code, edit)
        self.assertIn(b"[  FAILED  ]", outcome.stdout)
        self.assertIn(b"[       OK ]", outcome.stdout)
        self.assertNotIn(b"simulated CUDA:", outcome.stdout)  # wrong results, and no refusal of the text

    def test_a_rounding_in_an_image(self):
        edit = "fma.rn.f32=>fma.rz.f32"
        self.assert_noticed("axpy_test", "ptx", edit)
        self.assertEqual(run_suite("axpy_test", "host", edit).returncode, 0)

    def test_a_sign_in_generated_code(self):
        """Only generated code has registers named %e_d. It is executed even where images are not."""
        self.assert_noticed("integrate_function_test", "host", "add.rn.f64 %e_d=>sub.rn.f64 %e_d")
