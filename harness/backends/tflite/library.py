"""Finds TFLite's C library for an ABI: a `.so`, one inside an AAR, or one that the device has."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.backends.runner.aar import Product, unpack
from harness.backends.runner.settings import Library, is_on_device
from harness.devices.options import Options
from harness.devices.transport import finder_of, transport_key
from harness.errors import DeviceError

WHERE_TO_GET_IT = (
    "For Android, download the AAR of com.google.ai.edge.litert:litert 1.x from Google's Maven repository, "
    "or of org.tensorflow:tensorflow-lite from Maven Central. For Linux, build libtensorflowlite_c.so"
)

_FOR_LINUX = "libtensorflowlite_c.so"
_IN_AAR = Product("TFLite", ("libtensorflowlite_jni.so", _FOR_LINUX), WHERE_TO_GET_IT)


@dataclass(frozen=True)
class Candidates:
    """The first that is a file of this host serves, and else the first name or path that is the device's."""

    files: tuple[Path, ...]
    names: tuple[str, ...]

    @classmethod
    def read(cls, options: Options) -> Self:
        given = options.texts("library")
        if not given and (key := transport_key(options)) and finder_of(key).has_runtimes:
            return cls((), (_FOR_LINUX,))
        if not given:
            problem = f'{options.subject} needs TFLite\'s C library as "library". {WHERE_TO_GET_IT}'
            raise options.error("library", problem)
        bare = [name for name in given if "/" not in name and not name.endswith(".aar")]
        names = tuple(name for name in given if name in bare or is_on_device(options, name))
        files = (options.resolve(name) for name in given if not is_on_device(options, name))
        return cls(tuple(path for path in files if path.name not in names or path.is_file()), names)

    @property
    def present(self) -> Path | None:
        return next(filter(Path.is_file, self.files), None)

    def for_abi(self, abi: str) -> Library:
        if file := self.present:
            return unpack(file, abi, _IN_AAR) if file.suffix == ".aar" else file
        if not self.names:
            raise self.failure("")
        return self.names[0]

    def failure(self, load_error: str) -> DeviceError:
        """Why there is no library, given what the device's linker said of the chosen one."""
        if self.present:
            return DeviceError(f"cannot load {self.present}: {load_error}")
        reasons = [f"{path} does not exist" for path in self.files]
        reasons += [f"the device cannot load {name} ({load_error})" for name in self.names[:1]]
        return DeviceError(f"it needs TFLite's C library, but {', and '.join(reasons)}. {WHERE_TO_GET_IT}")


def advice_on_library(options: Options) -> str:
    """What to do, if the entry names files for its library and none of them exists."""
    candidates = Candidates.read(options) if "library" in options else None
    if not candidates or not candidates.files or candidates.present:
        return ""
    return f"Save TFLite's C library as {candidates.files[0]}, for {options.subject}. {WHERE_TO_GET_IT}."
