"""Which phones an entry's `adb` key means."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Self

from harness.devices.adb import AdbServer
from harness.devices.options import Options
from harness.devices.stream import LinkError
from harness.errors import DeviceError

_ADVICE = {
    "unauthorized": "accept the prompt on its screen",
    "authorizing": "accept the prompt on its screen",
    "offline": "replug it, or run `adb reconnect offline`",
    "no permissions": "give your user access to it with a udev rule",
    "unresponsive": "replug or reboot it",
}


@dataclass(frozen=True)
class Sighting:
    """Something that an adb server lists. Only a usable phone has properties."""

    serial: str
    state: str
    model: str
    properties: dict[str, str] = field(default_factory=dict)

    @property
    def usable(self) -> bool:
        return self.state == "device"

    @property
    def advice(self) -> str:
        return "" if self.usable else _ADVICE.get(self.state, "boot it into Android")

    def __str__(self) -> str:
        facts = ", ".join(filter(None, (self.model, "" if self.usable else self.state)))
        return f"{self.serial} ({facts or 'no model'})" + (f": {self.advice}" if self.advice else "")


def survey(server: AdbServer) -> list[Sighting]:
    return [_examine(server, *listed) for listed in sorted(server.attached())]


def _examine(server: AdbServer, serial: str, state: str, model: str) -> Sighting:
    if state != "device":
        return Sighting(serial, "no permissions" if state == "no" else state, model)
    try:
        _, listing = server.shell(serial, "getprop").finish()
    except LinkError:
        return Sighting(serial, "unresponsive", model)
    properties = dict(re.findall(r"^\[(.+?)\]: \[(.*)\]\r?$", listing, re.MULTILINE))
    return Sighting(serial, state, properties.get("ro.product.model", model), properties)


@dataclass(frozen=True)
class PhoneSelector:
    server: AdbServer
    serial: str = ""
    model: str = ""

    @classmethod
    def read(cls, options: Options) -> Self:
        options.allow("serial", "model", "host", "port")
        port = options.integer("port", 5037, 65535) if "port" in options else None
        return cls(
            AdbServer(options.text("host") or None, port), options.text("serial"), options.text("model")
        )

    def find(self) -> list[Sighting]:
        """The usable phones that match. If there are none, the error says what adb does see."""
        seen = survey(self.server)
        if matching := [phone for phone in seen if phone.usable and self._matches(phone)]:
            return matching
        criteria = [
            f'{key} "{value}"' for key, value in (("serial", self.serial), ("model", self.model)) if value
        ]
        wanted = f"no phone matches {' and '.join(criteria)}" if criteria else "no phone is ready"
        sees = "; ".join(map(str, seen)) or "no device: plug one in and turn on USB debugging"
        raise DeviceError(f"{wanted}. adb sees {sees}")

    def _matches(self, phone: Sighting) -> bool:
        # Over TCP, adb's serial is an address, so the phone's own serial number counts too.
        return self.serial in ("", phone.serial, phone.properties.get("ro.serialno")) and fnmatchcase(
            phone.model.lower(), self.model.lower() or "*"
        )
