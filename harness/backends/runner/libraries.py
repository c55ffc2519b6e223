"""Chooses the files that share one folder on the device: an entry's `libraries`, and its engine's own."""

import filecmp
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from harness.backends.runner import aar, elf
from harness.errors import DeviceError

# Where Qualcomm's DSP libraries are on Linux, for a device that does not set the variable itself.
_USUAL_DSP_FOLDERS = "/usr/lib/rfsa/adsp;/usr/lib/dsp;/dsp"


def files_of(libraries: Sequence[Path], abi: str) -> list[Path]:
    """What an entry's `libraries` stand for. Raises `DeviceError`."""
    files: list[Path] = []
    for given in libraries:
        try:
            for file in _in_folder(given) if given.is_dir() else [given]:
                check(file, abi, '"libraries" entry' if file == given else "library")
                files += _in_archive(file, abi) if file.suffix.lower() == ".aar" else [file]
        except OSError as error:
            raise DeviceError(f'cannot read {given}, of its "libraries": {error.strerror}') from None
    return files


def check(file: Path, abi: str, role: str = "library") -> None:
    """Raises `DeviceError` unless it is a file that a runner of this ABI could use."""
    try:
        if not file.is_file():
            problem = "is not a file" if file.exists() else "does not exist"
            if file.is_symlink() and not file.exists():
                problem = f"is a link to {file.readlink()}, which does not exist"
            raise DeviceError(f"its {role}, {file}, {problem}")
        built_for = elf.mismatch(file, abi)
    except OSError as error:
        raise DeviceError(f"its {role}, {file}, cannot be read: {error.strerror}") from None
    if built_for:
        raise DeviceError(
            f"its {role}, {aar.origin(file)}, is built for {built_for}, but the runner's ABI is {abi}; "
            'take the vendor\'s build for that ABI, or name another "abi"'
        )


def one_of_each_name(files: Iterable[Path]) -> list[Path]:
    """Raises `DeviceError` if two with one name differ."""
    chosen: dict[str, Path] = {}
    for file in files:
        first = chosen.setdefault(file.name, file)
        if first != file and not filecmp.cmp(first, file, shallow=False):
            raise DeviceError(
                f"{aar.origin(first)} and {aar.origin(file)} differ, but would both be {file.name} "
                'in one folder on the device; leave one out of "libraries"'
            )
    return list(chosen.values())


def search_paths(folder: str, own: Mapping[str, str], system: Mapping[str, str]) -> dict[str, str]:
    """The variables through which the linker, and Qualcomm's DSP, find what is in the folder."""
    linker = [folder, {**system, **own}.get("LD_LIBRARY_PATH")]
    dsp = [folder, own.get("ADSP_LIBRARY_PATH"), system.get("ADSP_LIBRARY_PATH", _USUAL_DSP_FOLDERS)]
    return {
        "LD_LIBRARY_PATH": ":".join(filter(None, linker)),
        "ADSP_LIBRARY_PATH": ";".join(filter(None, dsp)),
    }


def _in_archive(archive: Path, abi: str) -> list[Path]:
    files = aar.unpack_all(archive, abi)
    for file in files:
        check(file, abi)
    return files


def _in_folder(folder: Path) -> list[Path]:
    visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if files := [path for path in visible if not path.is_dir()]:
        return files
    advice = f"; name the folders in it that you need, such as {visible[0]}" if visible else ""
    raise DeviceError(f'its "libraries" entry, {folder}, has no files{advice}')
