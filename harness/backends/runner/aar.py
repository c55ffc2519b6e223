"""Unpacks the native libraries of an Android archive."""

import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from harness import limits
from harness.errors import DeviceError

_LARGEST = 512 * limits.MIB


@dataclass(frozen=True)
class Product:
    """What to look for. Any of `libraries` will do, and what matches `companions` comes with it."""

    name: str
    libraries: tuple[str, ...]
    where_to_get_it: str
    companions: tuple[str, ...] = ()


_EVERY_LIBRARY = Product("libraries", ("*.so*",), 'Leave it out of "libraries"')
_archives: dict[Path, Path] = {}  # by the folder that each was unpacked into


def unpack(archive: Path, abi: str, product: Product) -> Path:
    """The library for an ABI, in a folder that lasts until the process ends. Raises `DeviceError`."""
    folder = Path(_unpacked(archive, abi, product, archive.stat().st_mtime_ns).name)
    return next(filter(Path.is_file, (folder / name for name in product.libraries)))


def unpack_all(archive: Path, abi: str) -> list[Path]:
    return sorted(Path(_unpacked(archive, abi, _EVERY_LIBRARY, archive.stat().st_mtime_ns).name).iterdir())


def origin(file: Path) -> str:
    """For messages: its path, or the archive that it came from."""
    return f"{file.name} in {_archives[file.parent]}" if file.parent in _archives else str(file)


@cache
def _unpacked(archive: Path, abi: str, product: Product, _modified: int) -> tempfile.TemporaryDirectory[str]:
    try:
        with zipfile.ZipFile(archive) as aar:
            members = _members(aar, archive, abi, product)
            folder = tempfile.TemporaryDirectory(prefix="npu-harness-")
            for name, member in members.items():
                with aar.open(member) as source, Path(folder.name, name).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DeviceError(f"{archive} cannot be read as an AAR ({error}); download it again") from None
    _archives[Path(folder.name)] = archive
    return folder


def _members(aar: zipfile.ZipFile, archive: Path, abi: str, product: Product) -> dict[str, zipfile.ZipInfo]:
    paths = {PurePosixPath(member.filename): member for member in aar.infolist()}
    native = [path for path in paths if len(path.parts) == 3 and path.parts[0] == "jni"]
    abis = sorted({path.parent.name for path in native if any(map(path.match, product.libraries))})
    if not abis:
        raise DeviceError(f"{archive} holds no {product.libraries[0]}. {product.where_to_get_it}")
    if abi not in abis:
        problem = f"{archive} has {product.name} for {', '.join(abis)}, but the runner's ABI is {abi}"
        raise DeviceError(f'{problem}; name another library, or another "abi"')
    wanted = product.libraries + product.companions
    chosen = {
        path.name: paths[path] for path in native if path.parent.name == abi and any(map(path.match, wanted))
    }
    if sum(member.file_size for member in chosen.values()) > _LARGEST:
        raise DeviceError(f"{archive}: its libraries are over {limits.in_mib(_LARGEST)}")
    return chosen
