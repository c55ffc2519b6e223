"""Finds ONNX Runtime's C library and a provider's files for an ABI: those of the entry, or of the wheels."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.backends.onnxruntime.providers import PlugIn, Provider
from harness.backends.runner.aar import Product, unpack
from harness.backends.runner.libraries import files_of
from harness.backends.runner.settings import Library, read_library
from harness.devices.options import Options
from harness.devices.transport.local import LocalTransport
from harness.errors import DeviceError
from harness.imports import require_extra

OLDEST = "1.24"  # `src/onnx.h` has this version's table
FOR_ANDROID = (
    f'For Android, set "library" to the AAR of com.microsoft.onnxruntime:onnxruntime-android {OLDEST} or '
    "later, from Maven Central; or of onnxruntime-android-qnn, for Qualcomm's NPU"
)
WHERE_TO_GET_IT = (
    f"{FOR_ANDROID}. For Linux, set it to capi/libonnxruntime.so.VERSION from the wheel of onnxruntime for "
    "that CPU (pip download --platform manylinux_2_28_aarch64 --no-deps onnxruntime), or to a build of yours"
)
WHERE_TO_GET_QNN = (
    'For Android, set "library" to the AAR of com.microsoft.onnxruntime:onnxruntime-android-qnn and '
    '"libraries" to that of com.qualcomm.qti:qnn-runtime, both from Maven Central. For Linux, set '
    '"libraries" to the folders of libraries in the wheel of onnxruntime-qnn for that CPU; '
    'for this host\'s, run: pip install ".[qnn]"'
)

_PROVIDER = "libonnxruntime_providers_{}.so"
_IN_AAR = Product("ONNX Runtime", ("libonnxruntime.so",), FOR_ANDROID, (_PROVIDER.format("*"),))


@dataclass(frozen=True)
class Libraries:
    """What an entry names. Its methods raise `DeviceError`."""

    provider: Provider
    runtime: Library  # empty for the wheel's
    plug_in: Library
    others: Sequence[Path]

    @classmethod
    def read(cls, options: Options, others: Sequence[Path]) -> Self:
        runtime = read_library(options, "library")
        if str(runtime).lower().endswith(".aar"):
            runtime = options.path("library")
        return cls(Provider.read(options), runtime, read_library(options, "provider_library"), others)

    def runtime_for(self, abi: str) -> Library:
        if isinstance(self.runtime, Path) and self.runtime.suffix.lower() == ".aar":
            if not self.runtime.is_file():
                raise DeviceError(f"its library, {self.runtime}, does not exist. {FOR_ANDROID}")
            return unpack(self.runtime, abi, _IN_AAR)
        return self.runtime or _from_wheel(abi)

    def plug_in_for(self, abi: str) -> PlugIn | None:
        """The one that the entry names, or has among its `libraries`, or else an installed package's."""
        if self.plug_in:
            return PlugIn(self.plug_in)
        name = _PROVIDER.format(self.provider.name)
        if given := next((file for file in files_of(self.others, abi) if file.name == name), None):
            return PlugIn(given)
        return PlugIn.installed(self.provider) if _is_this_hosts(abi) else None

    def companions(self, abi: str) -> list[Path]:
        """ONNX Runtime looks beside itself for a provider's parts, and a plug-in for its vendor's."""
        runtime, plug_in = self.runtime_for(abi), self.plug_in_for(abi)
        files = []
        if isinstance(runtime, Path):
            files += [runtime, runtime.with_name(_PROVIDER.format("shared"))]
            files += [] if plug_in else [runtime.with_name(_PROVIDER.format(self.provider.name))]
        if plug_in and plug_in.package:
            folder = Path(plug_in.library).parent
            # A wheel keeps the system libraries that it brings in a folder of their own.
            files += sorted(
                [*folder.glob("*.so*"), *folder.with_name(f"{plug_in.package}.libs").glob("*.so*")]
            )
        elif plug_in and isinstance(plug_in.library, Path):
            files.append(plug_in.library)
        return list(filter(Path.is_file, files))


def _is_this_hosts(abi: str) -> bool:
    return abi in LocalTransport(Path()).abis


def _from_wheel(abi: str) -> Path:
    if not _is_this_hosts(abi):
        raise DeviceError(f"it needs an ONNX Runtime that is built for {abi}. {WHERE_TO_GET_IT}")
    require_extra("onnx", "onnxruntime")
    package = importlib.util.find_spec("onnxruntime")
    found = Path(package.origin).parent.glob("capi/libonnxruntime.so*") if package and package.origin else ()
    if not (library := max(found, default=None)):
        raise DeviceError(f"the installed onnxruntime has no C library. {WHERE_TO_GET_IT}")
    return library
