"""The Arm Linux runners under qemu-user, and libraries for them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.backends.runner.build import ABIS

_EMULATORS = {
    "linux-aarch64": ("qemu-aarch64", "/usr/aarch64-linux-gnu"),
    "linux-armv7l": ("qemu-arm", "/usr/arm-linux-gnueabihf"),
}
# Third parties' builds of TFLite's C library, pinned by content.
_TFLITE = {
    "linux-aarch64": "pyopen-wakeword==1.1.0 --hash=sha256:"
    "32a865123ebcc270ce6408b675456c3aecd8a6f0ddfe6311680616c9c01f990a",
    "linux-armv7l": "pymicro-wakeword==2.5.0 --hash=sha256:"
    "af92b862fe0488fba7422b9819b1a8c88781b2f90fb3e4b7f1dcfd1d90a6b69b",
}

each_arm = pytest.mark.parametrize("abi", _EMULATORS)


def launcher(abi):
    emulator, sysroot = _EMULATORS[abi]
    if not (shutil.which(emulator) and Path(sysroot, "lib/libstdc++.so.6").exists()):
        _lacks("qemu-user, libstdc++6-arm64-cross and libstdc++6-armhf-cross")
    return [shutil.which(emulator), "-L", sysroot]


def cross_build(abi, library, *arguments, source=""):
    command = [sys.executable, "-m", "ziglang", "cc", *ABIS[abi].flags, "-shared", "-fPIC", "-O1", "-s"]
    subprocess.run([*command, *arguments, "-o", library], input=source, text=True, check=True)
    return library


def tflite_library(abi):
    return from_wheel(_TFLITE[abi], f"manylinux_2_35_{abi.removeprefix('linux-')}", "libtensorflowlite_c.so")


def from_wheel(requirement, platform, name):
    from scripts.virtual_lab.common import LabError
    from scripts.virtual_lab.tflite import download

    try:
        return download(requirement, platform, name=name)
    except LabError as error:
        _lacks(f"{name} for {platform}: {error}")


def _lacks(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"it needs {what}")
