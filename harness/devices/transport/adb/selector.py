"""Which phones an entry's `adb` key means."""

import os
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Self

from harness.devices.options import Options
from harness.devices.stream import LinkError
from harness.devices.transport.adb.server import AdbServer, is_address

_ADVICE = {
    "unauthorized": "accept the prompt on its screen",
    "authorizing": "accept the prompt on its screen",
    "offline": "replug it, or run `adb reconnect offline`",
    "no permissions": "give your user access to it with a udev rule",
    "unresponsive": "replug or reboot it",
}
# What boards report when nobody gave them a serial number.
_PLACEHOLDERS = ("unknown", "0123456789abcdef")


@dataclass(frozen=True)
class PhoneInfo:
    """Something that an adb server lists. Only a usable phone has properties."""

    server: AdbServer
    serial: str
    state: str
    model: str
    properties: dict[str, str] = field(default_factory=dict)
    names_server: bool = False

    @property
    def usable(self) -> bool:
        return self.state == "device"

    @property
    def is_networked(self) -> bool:
        return is_address(self.serial)

    @property
    def name(self) -> str:
        """For results and messages."""
        return f"{self.serial}@{self.server}" if self.names_server else self.serial

    @property
    def serial_number(self) -> str:
        """The phone's own, if it has one. Over TCP, adb's serial is only an address."""
        number = self.properties.get("ro.serialno", "")
        return "" if number.lower() in _PLACEHOLDERS or number.startswith("EMULATOR") else number

    @property
    def identity(self) -> str:
        """The same by whichever server or cable the phone is reached, if it has a serial number."""
        place = f"{self.server}/{self.serial}".replace("localhost:", "127.0.0.1:")
        return f"{self.model} {self.serial_number or place}"

    @property
    def build(self) -> str:
        return self.properties.get("ro.build.fingerprint", "")

    def unresponsive(self) -> Self:
        return replace(self, state="unresponsive", properties={})

    @property
    def advice(self) -> str:
        return "" if self.usable else _ADVICE.get(self.state, "boot it into Android")

    def __str__(self) -> str:
        facts = ", ".join(filter(None, (self.model, "" if self.usable else self.state)))
        return f"{self.name} ({facts or 'no model'})" + (f": {self.advice}" if self.advice else "")


def listed(server: AdbServer) -> list[PhoneInfo]:
    """What the server says, with no phone asked."""
    return [
        PhoneInfo(server, serial, "no permissions" if state == "no" else state, model)
        for serial, state, model in server.attached()
    ]


def examine(phone: PhoneInfo) -> PhoneInfo:
    """Reads a listed phone's properties."""
    try:
        _, listing = phone.server.run(phone.serial, "getprop")
    except LinkError:
        return phone.unresponsive()
    properties = dict(re.findall(r"^\[(.+?)\]: \[(.*)\]\r?$", listing, re.MULTILINE))
    return replace(phone, model=properties.get("ro.product.model", phone.model), properties=properties)


def as_listed(model: str) -> str:
    """A model, or a pattern, as it compares with adb's listing, which keeps only letters and digits."""
    return re.sub(r"[^a-z0-9*?]", " ", model.lower())


@dataclass(frozen=True)
class PhoneSelector:
    server: AdbServer
    serial: str = ""
    model: str = ""
    serial_key: str = "serial"  # where it came from

    @classmethod
    def read(cls, options: Options, link_seconds: float) -> Self:
        options.allow("serial", "model", "host", "port")
        port = options.integer("port", 5037, 65535) if "port" in options else None
        server = AdbServer(options.text("host") or None, port, link_seconds)
        if "serial" not in options and (serial := os.environ.get("ANDROID_SERIAL")):
            return cls(server, serial, options.text("model"), "ANDROID_SERIAL")
        return cls(server, options.text("serial"), options.text("model"))

    @property
    def lack(self) -> str:
        """How to say that nothing matches."""
        criteria = [
            f'{key} "{value}"'
            for key, value in ((self.serial_key, self.serial), ("model", self.model))
            if value
        ]
        return f"no phone matches {' and '.join(criteria)}" if criteria else "no phone is ready"

    def matches(self, phone: PhoneInfo) -> bool:
        return (
            phone.usable
            and phone.server == self.server
            and self.serial in ("", phone.serial, phone.properties.get("ro.serialno"))
            and fnmatchcase(phone.model.lower(), self.model.lower() or "*")
        )

    def might_match(self, phone: PhoneInfo) -> bool:
        """For a phone of which only adb's listing is known."""
        vague = not phone.model or not self.model or "[" in self.model
        return (
            not phone.usable
            and phone.server == self.server
            and self.serial in ("", phone.serial)
            and (vague or fnmatchcase(as_listed(phone.model), as_listed(self.model)))
        )
