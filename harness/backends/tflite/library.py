"""Finds TFLite's C library for an ABI: a `.so`, one inside an AAR, or one that the device has."""

import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from harness import limits
from harness.backends.runner.settings import Library
from harness.devices.options import Options
from harness.errors import DeviceError

WHERE_TO_GET_IT = (
    "For Android, download the AAR of com.google.ai.edge.litert:litert 1.x from Google's Maven repository, "
    "or of org.tensorflow:tensorflow-lite from Maven Central. For Linux, build libtensorflowlite_c.so"
)

_NAMES_IN_AAR = ("libtensorflowlite_jni.so", "libtensorflowlite_c.so")
_LARGEST = 512 * limits.MIB


@dataclass(frozen=True)
class Candidates:
    """The first that is a file of this host serves, and else the first bare name, which is the device's."""

    files: tuple[Path, ...]
    names: tuple[str, ...]

    @classmethod
    def read(cls, options: Options) -> Self:
        given = options.texts("library")
        if not given:
            problem = f'{options.subject} needs TFLite\'s C library as "library". {WHERE_TO_GET_IT}'
            raise options.error("library", problem)
        names = tuple(name for name in given if "/" not in name and not name.endswith(".aar"))
        files = (options.resolve(name) for name in given)
        return cls(tuple(path for path in files if path.name not in names or path.is_file()), names)

    @property
    def present(self) -> Path | None:
        return next(filter(Path.is_file, self.files), None)

    def for_abi(self, abi: str) -> Library:
        if file := self.present:
            return _unpacked(file, abi, file.stat().st_mtime_ns)[0] if file.suffix == ".aar" else file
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


@cache
def _unpacked(archive: Path, abi: str, _modified: int) -> tuple[Path, object]:
    """The library, and the owner of its folder, which the cache keeps alive until the process ends."""
    try:
        with zipfile.ZipFile(archive) as aar:
            member = _member(aar, archive, abi)
            if member.file_size > _LARGEST:
                raise DeviceError(f"{archive}: {member.filename} is over {limits.in_mib(_LARGEST)}")
            content = aar.read(member)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DeviceError(f"{archive} cannot be read as an AAR ({error}); download it again") from None
    folder = tempfile.TemporaryDirectory(prefix="npu-harness-")
    library = Path(folder.name, Path(member.filename).name)
    library.write_bytes(content)
    return library, folder


def _member(aar: zipfile.ZipFile, archive: Path, abi: str) -> zipfile.ZipInfo:
    found = {
        path[1]: member
        for member in aar.infolist()
        if len(path := member.filename.split("/")) == 3 and path[0] == "jni" and path[2] in _NAMES_IN_AAR
    }
    if not found:
        raise DeviceError(f"{archive} holds no {_NAMES_IN_AAR[0]}. {WHERE_TO_GET_IT}")
    if abi not in found:
        raise DeviceError(
            f"{archive} has TFLite for {', '.join(sorted(found))}, but the runner's ABI is {abi}; "
            'name another library, or another "abi"'
        )
    return found[abi]
