"""ONNX Runtime's C libraries for the tests of the runner: the wheel's, an altered one, and one for Arm."""

import json
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from harness.devices.transport.local import LocalTransport
from tests.support.arm import from_wheel, launcher
from tests.support.tflite import shared_library

ABI = LocalTransport(Path()).abis[0]
needs_library = pytest.mark.skipif(
    not (find_spec("onnxruntime") and ABI.startswith("linux")), reason="it needs Linux and the extra `onnx`"
)
needs_qnn = pytest.mark.skipif(not find_spec("onnxruntime_qnn"), reason="it needs the extra `qnn`")

_ON_ARM = "1.32.0"
# ONNX Runtime crashes as it loads if this file describes an x86 processor, and qemu 7 passes on the host's.
_CORE = "processor : {}\nFeatures : fp asimd\nCPU implementer : 0x41\nCPU architecture: 8\n\n"


def real_library():
    (library,) = Path(find_spec("onnxruntime").origin).parent.glob("capi/libonnxruntime.so*")
    return library


@cache
def altered_library():
    """Its source says what it does."""
    source = Path(__file__).with_name("onnxruntime_altered.c").read_text()
    return shared_library("libonnxruntime_altered.so", source)


def passing_for(provider, fault="none", notes=os.devnull, **keys):
    """The text of an entry whose library has this provider built in."""
    environment = {"REAL": str(real_library()), "PROVIDER": f"{provider}ExecutionProvider", "FAULT": fault}
    environment |= {"NOTES": str(notes), "ORT_DISABLE_TELEMETRY": "0"}
    own = {"backend": "onnxruntime", "provider": provider, "library": str(altered_library())}
    return json.dumps({**own, "env": environment, **keys})


def on_aarch64(folder):
    """The text of an entry for the library of the aarch64 wheel, under qemu."""
    qemu, _, sysroot = launcher("linux-aarch64")
    (folder / "proc").mkdir(parents=True)
    (folder / "proc/cpuinfo").write_text("".join(map(_CORE.format, range(os.cpu_count()))))
    (folder / "lib").symlink_to(Path(sysroot, "lib"))
    library = from_wheel(f"onnxruntime=={_ON_ARM}", "manylinux_2_28_aarch64", f"libonnxruntime.so.{_ON_ARM}")
    keys = {"abi": "linux-aarch64", "launcher": [qemu, "-L", str(folder)], "library": str(library)}
    return json.dumps({"backend": "onnxruntime", **keys})
