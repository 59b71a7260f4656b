"""Mounts for tests, made in a namespace of this process's own, so that the machine is left as it was."""

import ctypes
import os
import subprocess
import unittest

from spool_harness import SpoolTest

CLONE_NEWNS = 0x20000


def has_private_mounts():
    if os.geteuid() != 0 or ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        return False
    return subprocess.call(["mount", "--make-rprivate", "/"]) == 0


PRIVATE_MOUNTS = has_private_mounts()


@unittest.skipUnless(PRIVATE_MOUNTS, "needs root and a mount namespace")
class MountingTest(SpoolTest):
    def mount_tmpfs(self, folder, options):
        subprocess.check_call(["mount", "-t", "tmpfs", "-o", options, "tmpfs", str(folder)])
        self.addCleanup(subprocess.check_call, ["umount", "--lazy", str(folder)])
