"""Builds the programs and libraries of a phone's /system."""

import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from . import packages, tflite
from .cache import attempt, cached, run
from .common import PACKAGE

_NATIVE = PACKAGE / "native"
FLAGS = (
    "-std=gnu11",
    "-D_GNU_SOURCE",
    "-O1",
    "-Wall",
    "-Wextra",
    "-fPIC",
    "-fvisibility=hidden",
    "-pthread",
)
NNAPI_SOURCES = (
    "adder.c",
    "binder.c",
    "compilation.c",
    "device.c",
    "execution.c",
    "memory.c",
    "model.c",
    "operand.c",
)


def system(api: int) -> Path:
    """A folder with `bin` and `lib64` for this API level."""
    sources = [Path(__file__), *sorted(_NATIVE.iterdir()), *sorted((PACKAGE / "commands").iterdir())]
    library = tflite.library()
    inputs: list[Path | str] = [packages.tools().name, str(library), *sources]
    return cached(f"system{api}", inputs, lambda folder: _build(folder, api, library))


def _build(folder: Path, api: int, tflite_library: Path | None) -> None:
    for part in ("bin", "lib64"):
        (folder / part).mkdir()
    _compile(folder, "lib64/libneuralnetworks.so", NNAPI_SOURCES, "-shared", f"-DLAB_API={api}")
    _compile(folder, "lib64/liblog.so", ["liblog.c"], "-shared")
    _compile(folder, "lib64/libandroid.so", ["libandroid.c"], "-shared")
    _compile(folder, "lib64/libproperties.so", ["properties.c"], "-shared", "-ldl")
    _compile(folder, "bin/logcat", ["logcat.c"])
    if tflite_library:
        shutil.copy(tflite_library, folder / "lib64")
    tools = packages.tools()
    for folder_of_libraries in packages.library_folders(tools):
        for library in folder_of_libraries.glob("lib*.so.*"):
            shutil.copy(library, folder / "lib64", follow_symlinks=False)
    _add_commands(folder / "bin", tools)


def _add_commands(folder: Path, tools: Path) -> None:
    shutil.copy(tools / "usr/bin/mksh", folder / "sh")
    shutil.copy(tools / "usr/bin/toybox", folder)
    shutil.copy(next(tools.glob("usr/lib/android-sdk/*/adbd")), folder)
    for script in (PACKAGE / "commands").iterdir():
        Path(shutil.copy(script, folder)).chmod(0o755)
    libraries = f"LD_LIBRARY_PATH={folder.parent / 'lib64'}"
    for name in run("list toybox's commands", "env", libraries, folder / "toybox").split():
        if not (folder / name).exists():
            (folder / name).symlink_to("toybox")


def _compile(folder: Path, target: str, sources: Sequence[str], *flags: str) -> None:
    files = [str(_NATIVE / source) for source in sources]
    run(f"build {target}", *_compiler(folder), *FLAGS, *files, *flags, "-o", folder / target)


@cache
def _compiler(folder: Path) -> list[str]:
    """The command for a C compiler that can write to this folder."""
    trial = folder / "trial"
    for name in filter(shutil.which, ("cc", "gcc", "clang")):
        if not attempt(name, *FLAGS, _NATIVE / "logcat.c", "-o", trial).returncode:
            trial.unlink()
            return [name]
    root = packages.compiler()
    mounts = [word for part in root.iterdir() for word in ("--ro-bind", str(part), f"/{part.name}")]
    mounts += ["--dev", "/dev", "--tmpfs", "/tmp", "--ro-bind", str(_NATIVE), str(_NATIVE)]
    mounts += ["--bind", str(folder), str(folder)]
    environment = ["--clearenv", "--setenv", "PATH", "/usr/bin"]
    return [*packages.bubblewrap(), "--die-with-parent", *mounts, *environment, "gcc"]
