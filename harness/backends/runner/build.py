"""Cross-builds the runner with `ziglang`, so that nobody needs the NDK.

The wheel's build hook loads this file on its own, so it imports nothing but the standard library.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).parent / "src"
BINARIES = Path(__file__).parent / "bin"
WARNINGS = ("-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror")


@dataclass(frozen=True)
class Abi:
    machine: int  # ELF's number for the CPU
    flags: tuple[str, ...]
    android_linker: str | None = None


ABIS = {
    "arm64-v8a": Abi(183, ("-target", "aarch64-linux-android"), "/system/bin/linker64"),
    "armeabi-v7a": Abi(
        40,
        # The GNU EABI calls memset and memcpy, and not __aeabi_ helpers that only some bionics export.
        (
            "-target",
            "arm-linux-androideabi",
            "-mcpu=generic+v7a+vfp3+neon",
            "-mfloat-abi=softfp",
            "-meabi",
            "gnu",
        ),
        "/system/bin/linker",
    ),
    "x86_64": Abi(62, ("-target", "x86_64-linux-android"), "/system/bin/linker64"),
    "linux-x86_64": Abi(62, ("-target", "x86_64-linux-gnu.2.17")),
    "linux-aarch64": Abi(183, ("-target", "aarch64-linux-gnu.2.17")),
    # No NEON and 16 float registers: the least that a hard-float distribution asks for.
    "linux-armv7l": Abi(40, ("-target", "arm-linux-gnueabihf.2.17", "-mcpu=generic+v7a+vfp3d16-neon-d32")),
}


def binary_path(abi: str) -> Path:
    return BINARIES / abi / "npu-runner"


def c_files() -> list[Path]:
    return sorted(SOURCES.glob("*.c"))


def build_all() -> None:
    """Builds every runner, unless those that are there came from the present sources."""
    inputs = [*sorted(SOURCES.iterdir()), Path(__file__)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    stamp = BINARIES / "sources.sha256"
    if stamp.exists() and stamp.read_text() == digest and all(binary_path(abi).exists() for abi in ABIS):
        return
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, ABIS))
    stamp.write_text(digest)


def build(name: str) -> None:
    abi = ABIS[name]
    binary_path(name).parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BINARIES) as folder:
        scratch = Path(folder)
        linking = _android_linking(abi, scratch) if abi.android_linker else ["-ldl"]
        built = scratch / "npu-runner"
        _cc(*abi.flags, "-std=gnu11", "-O2", "-s", *WARNINGS, *c_files(), *linking, "-o", built)
        built.replace(binary_path(name))


def _android_linking(abi: Abi, scratch: Path) -> list[str | Path]:
    """Zig has no bionic to link against, so empty libraries stand in, with the names that libc.h declares."""
    declared = re.findall(
        r"^(?!static)\w[\w ]* \**(\w+)\(.*\);$", (SOURCES / "libc.h").read_text(), re.MULTILINE
    )
    stubs = [
        _stub(abi, scratch / "libc.so", (name for name in declared if not name.startswith("dl"))),
        _stub(abi, scratch / "libdl.so", (name for name in declared if name.startswith("dl"))),
    ]
    return [
        *("-ffreestanding", "-fno-stack-protector", "-nostdlib", "-fPIE", "-pie"),
        f"-Wl,--dynamic-linker={abi.android_linker}",
        "-Wl,-z,max-page-size=16384",
        *stubs,
    ]


def _stub(abi: Abi, library: Path, symbols: Iterable[str]) -> Path:
    source = library.with_suffix(".c")
    source.write_text("".join(f"void {symbol}(void) {{}}\n" for symbol in symbols))
    flags = (
        "-w",
        "-ffreestanding",
        "-fno-stack-protector",
        "-fno-unwind-tables",
        "-nostdlib",
        "-shared",
        "-O1",
    )
    _cc(*abi.flags, *flags, f"-Wl,-soname,{library.name}", source, "-o", library)
    return library


def _cc(*arguments: str | Path) -> None:
    done = subprocess.run([sys.executable, "-m", "ziglang", "cc", *arguments], capture_output=True, text=True)
    if done.returncode or "warning:" in done.stderr:
        raise RuntimeError(f"building the runner failed:\n{done.stderr}")


if __name__ == "__main__":
    build_all()
