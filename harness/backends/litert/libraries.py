"""Finds LiteRT and the libraries that it loads."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.backends.runner.aar import Product, unpack
from harness.backends.runner.settings import Library, read_library
from harness.devices.options import Options
from harness.devices.transport.local import LocalTransport
from harness.errors import DeviceError

KEYS = ("library", "dispatch", "compiler_plugin")
RELEASE = "2.4"
WHERE_TO_GET_IT = (
    f'On Linux, run: pip install "ai-edge-litert=={RELEASE}.*". For Android, set "library" to the AAR of '
    f"com.google.ai.edge.litert:litert {RELEASE}, from Google's Maven repository"
)

_RUNTIME = "libLiteRt.so"
_ACCELERATORS = "libLiteRt*Accelerator.so"
_VENDOR_LIBRARIES = {"dispatch": "libLiteRtDispatch*.so", "compiler_plugin": "libLiteRtCompilerPlugin*.so"}
_IN_AAR = Product("LiteRT", (_RUNTIME,), WHERE_TO_GET_IT, companions=("libLiteRt*.so",))


@dataclass(frozen=True)
class Libraries:
    runtime: Library  # empty for the Python package's
    vendor: dict[str, Path]  # by key

    @classmethod
    def read(cls, options: Options, for_npu: bool) -> Self:
        for key in _VENDOR_LIBRARIES:
            if key in options and not for_npu:
                raise options.error(key, f'"{key}" is for an NPU: set "accelerator" to npu')
        runtime = read_library(options, "library")
        if str(runtime).endswith(".aar"):
            runtime = options.path("library")
        vendor = {key: options.path(key) for key in _VENDOR_LIBRARIES if key in options}
        return cls(runtime, vendor)

    @property
    def details(self) -> dict[str, str]:
        """For the device's identity."""
        vendor = {key: str(folder) for key, folder in self.vendor.items()}
        return {"library": str(self.runtime or "ai-edge-litert"), **vendor}

    @property
    def vendor_name(self) -> str:
        """Such as `Dispatch_Qualcomm`."""
        found = self.vendor["dispatch"].glob(_VENDOR_LIBRARIES["dispatch"]) if self.vendor else ()
        return ", ".join(sorted(file.stem.removeprefix("libLiteRt") for file in found))

    def runtime_for(self, abi: str) -> Library:
        if isinstance(self.runtime, Path) and self.runtime.suffix == ".aar" and self.runtime.is_file():
            return unpack(self.runtime, abi, _IN_AAR)
        return self.runtime or _from_package(abi)

    def accelerators(self, abi: str) -> list[Path]:
        """A GPU's accelerator is a library of its own, beside the runtime."""
        runtime = self.runtime_for(abi)
        return sorted(runtime.parent.glob(_ACCELERATORS)) if isinstance(runtime, Path) else []

    def vendor_files(self) -> list[Path]:
        """Of two with one name, the dispatch folder's serves."""
        files: dict[str, Path] = {}
        for key, pattern in _VENDOR_LIBRARIES.items():
            if key not in self.vendor:
                raise DeviceError(
                    f'an NPU needs its vendor\'s {pattern}: set "{key}" to the folder that has it'
                )
            if not any(self.vendor[key].glob(pattern)):
                problem = f"has no {pattern}" if self.vendor[key].is_dir() else "is not a folder"
                raise DeviceError(f'its "{key}", {self.vendor[key]}, {problem}')
            others = [each for each in _VENDOR_LIBRARIES.values() if each != pattern]
            for file in sorted(self.vendor[key].glob("*.so*")):
                if file.is_file() and not any(map(file.match, others)):
                    files.setdefault(file.name, file)
        return list(files.values())


def _from_package(abi: str) -> Path:
    if abi not in LocalTransport(Path()).abis:
        raise DeviceError(f"it needs a {_RUNTIME} that is built for {abi}. {WHERE_TO_GET_IT}")
    package = importlib.util.find_spec("ai_edge_litert")
    library = Path(package.origin).with_name(_RUNTIME) if package and package.origin else None
    if not library or not library.is_file():
        raise DeviceError(f"no installed package has {_RUNTIME}. {WHERE_TO_GET_IT}")
    return library
