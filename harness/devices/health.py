"""Whether a device is cool and charged enough for its results, and its deadlines, to mean something."""

from dataclasses import dataclass
from typing import Self

from harness.devices.options import Options

KEYS = ("max_temperature", "min_battery", "rest_timeout")


@dataclass(frozen=True)
class Battery:
    """Either is None where the device does not say."""

    percent: float | None = None
    celsius: float | None = None


@dataclass(frozen=True)
class Limits:
    celsius: float = 45.0
    percent: float = 15.0
    rest_seconds: float = 900.0

    @classmethod
    def read(cls, options: Options, celsius: float = celsius) -> Self:
        return cls(
            options.number("max_temperature", celsius, 200),
            options.number("min_battery", cls.percent, 100),
            options.number("rest_timeout", cls.rest_seconds, 86_400),
        )

    def complaint(self, battery: Battery) -> str:
        """Why the device should rest, or nothing."""
        if battery.celsius is not None and battery.celsius > self.celsius:
            return f"it is at {battery.celsius:g} °C, over {self.celsius:g} °C (max_temperature)"
        if battery.percent is not None and battery.percent < self.percent:
            return f"its battery is at {battery.percent:.0f}%, under {self.percent:g}% (min_battery)"
        return ""
