"""A phone, reached through adb, as a place to run programs."""

import contextlib
import hashlib
import re
import secrets
import shlex
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from harness.devices.health import Battery
from harness.devices.stream import LinkError, Stream
from harness.devices.transport import pushing
from harness.devices.transport.adb import logcat
from harness.devices.transport.adb.selector import PhoneInfo, examine
from harness.devices.transport.adb.server import ShellStream
from harness.devices.transport.base import Replaced, Transport
from harness.errors import DeviceError

HOME = "/data/local/tmp/npu-harness"

_HASH_SECONDS = 30.0
_RESTORE_SECONDS = 2.0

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
# so that happens even if the harness is killed or the cable is pulled. The old value is kept in a file, for
# the shell that takes over after a reconnect or a reboot, and only the latest shell puts it back.
_STAY_AWAKE = f"""
key="global stay_on_while_plugged_in"
trap "" HUP PIPE
mkdir -p {HOME} && cd {HOME} || exit
old=$(cat awake.old)
[ -n "$old" ] || old=$(settings get $key) || exit
echo $$ >awake.owner
echo "$old" >awake.old
restore() {{
    [ "$(cat awake.owner)" = $$ ] || return
    if [ "$old" = null ]; then settings delete $key; else settings put $key "$old"; fi && rm awake.old
    [ "$(cat awake.owner)" = $$ ] && rm awake.owner
}}
trap "restore >/dev/null 2>&1" EXIT
settings put $key 7
input keyevent KEYCODE_WAKEUP
echo awake
read -r never
"""


class Phone(Transport):
    """The columns of one phone share this object, and with it one log and one hold on the screen."""

    log_name = "logcat"

    def __init__(self, info: PhoneInfo) -> None:
        properties = info.properties
        self.serial = info.serial
        self.abis = properties.get("ro.product.cpu.abilist", properties.get("ro.product.cpu.abi", "")).split(
            ","
        )
        known = {name: properties[key] for name, key in _DETAILS.items() if properties.get(key)}
        self.details = {"serial": info.name, **known}
        self.simulated = any(properties.get(key) == "1" for key in _SIMULATED_IF)
        self.environment = _ENVIRONMENT
        self._closed = threading.Event()
        self._server = replace(info.server, stopped=self._closed)
        self._found = replace(info, server=self._server)
        self._lock = threading.Lock()
        self._logcat: logcat.Logcat | None = None
        self._awake: ShellStream | None = None

    def install(self, file: Path) -> str:
        with file.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        folder = f"{HOME}/{digest[:16]}"
        path = f"{folder}/{file.name}"
        if self._digest(path, file) == digest:
            return path
        # Under another name until it is verified, so that nobody runs half a file.
        partial = f"{folder}/{secrets.token_hex(4)}.part"
        # What a broken link left behind may be large.
        self._script(f"mkdir -p {folder} && rm -f {folder}/*.part")
        for _ in range(3):
            with pushing.showing_progress(file, self.serial) as progress:
                self._server.push(self.serial, file, partial, progress)
            if self._digest(partial, file) == digest:
                self._run("mv", "-f", partial, path)
                return path
        self._run("rm", "-f", partial)
        raise DeviceError(
            f"{file.name} keeps arriving damaged on {self.serial}; check its cable and free space"
        )

    def install_folder(self, files: Sequence[Path]) -> str:
        return pushing.gather(files, self.install, self._script)

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> Stream:
        assignments = [f"{name}={value}" for name, value in {**_ENVIRONMENT, **environment}.items()]
        return self._server.shell(
            self.serial, f"export {shlex.join(assignments)}; exec {shlex.join(command)}"
        )

    def shell(self, script: str) -> str:
        return self._server.run(self.serial, f"(eval {shlex.quote(script)}) 2>/dev/null")[1]

    def reconnect(self) -> None:
        self._server.reattach(self.serial)
        before, now = self._found, examine(self._found)
        if not now.usable:
            raise LinkError("it does not answer adb")
        if now.properties.get("sys.boot_completed") != "1" == before.properties.get("sys.boot_completed"):
            raise LinkError("it has not finished booting")
        if now.identity != before.identity:
            raise Replaced(f"it was {before.identity}, and is now another phone, {now.identity}")
        if now.build != before.build:
            raise Replaced(f'its build was "{before.build}" and is now "{now.build}"')

    def attend(self) -> None:
        with self._lock:
            if self._awake and self._logcat and self._logcat.following:
                return
            self._stand_down()
            self._logcat = logcat.Logcat(self._server.shell(self.serial, f"exec {logcat.COMMAND}"))
            self._awake = self._server.shell(self.serial, _STAY_AWAKE)
            with contextlib.suppress(LinkError):  # a board without `settings` does not sleep either
                for _ in range(100):
                    if self._awake.receive(0.1) or self._closed.is_set():
                        break

    def ping(self) -> None:
        self._server.run(self.serial, "true")

    def reboot(self) -> None:
        self.reconnect()
        with self._lock:
            self._stand_down()
        with contextlib.suppress(LinkError):  # the link goes down with the phone
            self._run("reboot")

    def battery(self) -> Battery:
        return parse_battery(self._server.run(self.serial, "dumpsys battery")[1])

    def system_log(self, marker: str) -> str:
        following = self._logcat
        return following.between(marker) if following else ""

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._stand_down()

    def _stand_down(self) -> None:
        if self._logcat:
            self._logcat.close()
        if self._awake:
            with contextlib.suppress(LinkError):
                self._awake.finish(_RESTORE_SECONDS)
        self._logcat = self._awake = None

    def _digest(self, path: str, original: Path) -> str:
        seconds = _HASH_SECONDS + pushing.storage_seconds(original)
        return self._server.run(self.serial, f"sha256sum <{shlex.quote(path)}", seconds)[1][:64]

    def _run(self, *command: str) -> None:
        self._script(shlex.join(command))

    def _script(self, script: str, extra_seconds: float = 0) -> None:
        code, output = self._server.run(self.serial, script, extra_seconds)
        if code:
            raise DeviceError(f"`{script.splitlines()[0]}` failed on {self.serial}: {output.strip()}")


def parse_battery(dump: str) -> Battery:
    if re.search(r"^\s*present: false", dump, re.MULTILINE):  # a board, or a phone on a power supply
        return Battery()
    level, scale, tenths = (_number(dump, name) for name in ("level", "scale", "temperature"))
    return Battery(
        None if level is None else 100 * level / (scale or 100), None if tenths is None else tenths / 10
    )


def _number(dump: str, name: str) -> int | None:
    found = re.search(rf"^\s*{name}: (-?\d{{1,9}})\s*$", dump, re.MULTILINE)
    return int(found[1]) if found else None
