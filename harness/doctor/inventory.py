"""What a device has: its properties, and the files that mark an NPU's stack. Asking changes nothing there."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Self

_PROPERTIES = ("ro.build.version.sdk", "ro.soc.manufacturer", "ro.soc.model", "ro.board.platform")
_FACTS = {
    "compatible": "sys/firmware/devicetree/base/compatible",
    "soc_id": "sys/devices/soc0/soc_id",
    "soc_machine": "sys/devices/soc0/machine",
}
_FOLDERS = (
    "vendor/lib64 vendor/lib/rfsa/adsp system_ext/lib64 usr/lib usr/lib64 usr/local/lib"
    " usr/lib/*-linux-gnu* usr/lib/teflon usr/lib/*-linux-gnu*/teflon usr/lib/rfsa/adsp"
)
_LIBRARIES = (
    "libQnn*.so lib*_delegate.so libteflon.so libtensorflowlite_c.so* libonnxruntime.so*"
    " libneuron*adapter*.so librknnrt.so libhailort.so*"
)
_NODES = "galcore ethosu* neutron* rknpu hailo*"


def script(root: str = "") -> str:
    """For toybox and BusyBox alike. `root` is where the device's files are, if not at `/`."""
    facts = "\n".join(f"echo \"{key}=$(tr '\\0\\n' '  ' <{path})\"" for key, path in _FACTS.items())
    return f"""
exec 2>/dev/null
cd {shlex.quote(root or "/")} || exit
for key in {" ".join(_PROPERTIES)}; do echo "$key=$(getprop $key)"; done
{facts}
echo "cpu=$(sed -n 's/^model name[[:space:]]*: *//p' proc/cpuinfo | sed 1q)"
list() {{ for file; do [ -e "$file" ] && echo "file=/$folder/$file"; done; }}
for folder in {_FOLDERS}; do (cd "./$folder" && list {_LIBRARIES}); done
folder=dev; cd ./dev && list {_NODES}
true
"""


@dataclass(frozen=True)
class Inventory:
    facts: Mapping[str, str]
    files: tuple[PurePosixPath, ...]

    @classmethod
    def read(cls, listing: str) -> Self:
        pairs = [(key, value.strip()) for key, _, value in (x.partition("=") for x in listing.splitlines())]
        return cls(
            {key: value for key, value in pairs if value and key != "file"},
            tuple(PurePosixPath(value) for key, value in pairs if key == "file"),
        )

    @property
    def is_android(self) -> bool:
        return "ro.build.version.sdk" in self.facts

    def find(self, pattern: str) -> str:
        """The path of the first file with such a name, or nothing."""
        return next((str(file) for file in self.files if fnmatchcase(file.name, pattern)), "")
