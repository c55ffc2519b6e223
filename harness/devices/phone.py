"""A phone, reached through adb, as a place to run programs."""

import contextlib
import hashlib
import secrets
import shlex
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.devices import logcat
from harness.devices.adb import AdbServer, ShellStream
from harness.devices.selector import Sighting
from harness.devices.stream import LinkError, Stream
from harness.devices.transport import Transport
from harness.errors import DeviceError

HOME = "/data/local/tmp/npu-harness"

_DETAILS = {
    "manufacturer": "ro.product.manufacturer",
    "model": "ro.product.model",
    "android": "ro.build.version.release",
    "api": "ro.build.version.sdk",
    "build": "ro.build.fingerprint",
}
# Set by the lab's phones, and by Android's emulator.
_SIMULATED_IF = ("ro.npu_harness.simulated", "ro.kernel.qemu", "ro.boot.qemu")

# Qualcomm's DSP libraries find their other half through this.
_ENVIRONMENT = {
    "ADSP_LIBRARY_PATH": "/vendor/lib/rfsa/adsp;/vendor/dsp/cdsp;/vendor/dsp;/system/lib/rfsa/adsp;/dsp"
}

# A sleeping phone misses deadlines. The phone's own shell puts the setting back when its stdin closes,
# so that happens even if the harness is killed or the cable is pulled.
_STAY_AWAKE = """
key="global stay_on_while_plugged_in"
old=$(settings get $key) || exit
restore() { if [ "$old" = null ]; then settings delete $key; else settings put $key "$old"; fi; }
trap "" HUP PIPE
[ "$old" = 7 ] || { trap restore EXIT; settings put $key 7; }
input keyevent KEYCODE_WAKEUP
echo awake
read -r never
"""


class Phone(Transport):
    """The columns of one phone share this object, and with it one log and one hold on the screen."""

    def __init__(self, server: AdbServer, sighting: Sighting) -> None:
        properties = sighting.properties
        self.serial = sighting.serial
        self.abis = properties.get("ro.product.cpu.abilist", properties.get("ro.product.cpu.abi", "")).split(
            ","
        )
        known = {name: properties[key] for name, key in _DETAILS.items() if properties.get(key)}
        self.details = {"serial": self.serial, **known}
        self.simulated = any(properties.get(key) == "1" for key in _SIMULATED_IF)
        self._server = server
        self._lock = threading.Lock()
        self._users: set[object] = set()
        self._logcat: logcat.Logcat | None = None
        self._awake: ShellStream | None = None

    def install(self, file: Path) -> str:
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        folder = f"{HOME}/{digest[:16]}"
        path = f"{folder}/{file.name}"
        if self._digest(path) == digest:
            return path
        # Under another name until it is verified, so that nobody runs half a file.
        partial = f"{folder}/{secrets.token_hex(4)}.part"
        self._run("mkdir", "-p", folder)
        for _ in range(3):
            self._server.push(self.serial, file, partial)
            if self._digest(partial) == digest:
                self._run("mv", "-f", partial, path)
                return path
        self._run("rm", "-f", partial)
        raise DeviceError(
            f"{file.name} keeps arriving damaged on {self.serial}; check its cable and free space"
        )

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> Stream:
        assignments = [f"{name}={value}" for name, value in {**_ENVIRONMENT, **environment}.items()]
        return self._server.shell(
            self.serial, f"export {shlex.join(assignments)}; exec {shlex.join(command)}"
        )

    def attend(self, user: object) -> None:
        with self._lock:
            self._users.add(user)
            if self._logcat and self._logcat.following:
                return
            self._stand_down()
            self._logcat = logcat.Logcat(self._server.shell(self.serial, f"exec {logcat.COMMAND}"))
            self._awake = self._server.shell(self.serial, _STAY_AWAKE)
            with contextlib.suppress(LinkError):  # a board without `settings` does not sleep either
                self._awake.receive(10)

    def release(self, user: object) -> None:
        with self._lock:
            self._users.discard(user)
            if not self._users:
                self._stand_down()

    def system_log(self, marker: str) -> str:
        following = self._logcat
        return following.between(marker) if following else ""

    def _stand_down(self) -> None:
        if self._logcat:
            self._logcat.close()
        if self._awake:
            with contextlib.suppress(LinkError):
                self._awake.finish(5)
        self._logcat = self._awake = None

    def _digest(self, path: str) -> str:
        _, listing = self._server.shell(self.serial, shlex.join(["sha256sum", path])).finish()
        return listing[:64]

    def _run(self, *command: str) -> None:
        code, output = self._server.shell(self.serial, shlex.join(command)).finish()
        if code:
            raise DeviceError(f"`{shlex.join(command)}` failed on {self.serial}: {output.strip()}")
