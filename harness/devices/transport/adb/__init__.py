"""Android phones, through an adb server."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass

from harness.devices.options import Options
from harness.devices.transport.adb.discovery import discover, survey
from harness.devices.transport.adb.phone import Phone
from harness.devices.transport.adb.selector import PhoneInfo, PhoneSelector
from harness.devices.transport.adb.server import AdbServer, adb_command
from harness.devices.transport.base import Checkup, DeviceInfo, Discovery, Finder
from harness.errors import HarnessError


@dataclass(init=False)
class AdbFinder(Finder):
    selectors: list[PhoneSelector]

    noun = "phone"

    def __init__(self, sections: Sequence[Options], link_seconds: float) -> None:
        self.selectors = [PhoneSelector.read(section, link_seconds) for section in sections]

    def discover(self) -> Discovery:
        return discover(self.selectors)

    def connect(self, device: DeviceInfo) -> Phone:
        assert isinstance(device, PhoneInfo)
        return Phone(device)

    def section_for(self, device: DeviceInfo) -> dict[str, object]:
        assert isinstance(device, PhoneInfo)
        usual, server = AdbServer(), device.server
        place = {} if str(server) == str(usual) else {"host": server.host, "port": server.port}
        named = {"model": glob.escape(device.model)} if device.model else {"serial": device.serial}
        return {key: value for key, value in (named | place).items() if value}

    @staticmethod
    def checkup() -> Checkup:
        command = adb_command()
        tool = f"adb: {command or 'none; adbutils brings none for this machine, and none is on PATH'}"
        if command:
            tool += " (from adbutils)" if f"adbutils{os.sep}binaries" in command else " (not adbutils' own)"
        try:
            seen = survey(AdbServer())
        except HarnessError as error:
            step = "get an adb server running: `adb start-server`" if command else "put Android's adb on PATH"
            return Checkup(tool, "adb", [str(error)], [f"To test a phone, {step}."])
        steps = [f"{phone.serial} is {phone.state}: {phone.advice}." for phone in seen if not phone.usable]
        if not seen:
            steps = ["To test a phone, plug it in and turn on USB debugging in its developer options."]
        if serial := os.environ.get("ANDROID_SERIAL"):
            steps.append(f"ANDROID_SERIAL keeps every entry without a serial to {serial}.")
        return Checkup(
            tool, f"adb at {AdbServer()} sees", [str(phone) for phone in seen] or ["no device"], steps
        )
