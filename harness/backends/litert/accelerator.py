"""The accelerator that an entry asks for, and its options."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from harness.devices.options import Options

KEYS = ("accelerator", "precision", "accelerator_options")


class Hardware(StrEnum):
    CPU = "cpu"
    GPU = "gpu"
    NPU = "npu"

    @property
    def bit(self) -> int:
        """In LiteRT's sets of hardware."""
        return 1 << list(Hardware).index(self)


class Precision(StrEnum):
    DEFAULT = "default"
    FP16 = "fp16"
    FP32 = "fp32"


# LiteRT takes options in named groups. XNNPACK's flags are 1 for int8, 2 for uint8 and 4 to force fp16.
_PRECISION_OPTIONS = {
    (Hardware.CPU, Precision.FP16): {"cpu_options": {"flags": "7"}},
    (Hardware.GPU, Precision.FP16): {"gpu_options": {"precision": "1"}},
    (Hardware.GPU, Precision.FP32): {"gpu_options": {"precision": "2"}},
}
_NAME = re.compile(r"[\w.-]+", re.ASCII)
_UNQUOTED = re.compile(r"true|false|-?\d+(\.\d+)?|\[.*\]|\".*\"")


@dataclass(frozen=True)
class Accelerator:
    hardware: Hardware
    precision: Precision
    groups: dict[str, dict[str, str]]

    @classmethod
    def read(cls, options: Options) -> Self:
        if "accelerator" not in options:
            raise options.error(None, f'{options.subject} needs an "accelerator": cpu, gpu or npu')
        hardware = options.choice("accelerator", Hardware.CPU)
        precision = options.choice("precision", Precision.DEFAULT)
        if hardware is Hardware.NPU and "precision" in options:
            problem = '"precision" is for cpu and gpu; set an NPU\'s in its vendor\'s "accelerator_options"'
            raise options.error("precision", problem)
        groups = _groups(options.section("accelerator_options")) if "accelerator_options" in options else {}
        for name, implied in _PRECISION_OPTIONS.get((hardware, precision), {}).items():
            if clash := implied.keys() & groups.get(name, {}):
                problem = f'"precision" sets {name}.{min(clash)}, and so does "accelerator_options"; keep one'
                raise options.error("precision", problem)
            groups[name] = groups.get(name, {}) | implied
        return cls(hardware, precision, groups)

    @property
    def as_toml(self) -> dict[str, str]:
        """Each group, as LiteRT reads it."""
        return {
            name: "".join(f"{key} = {_literal(value)}\n" for key, value in group.items())
            for name, group in self.groups.items()
            if group
        }

    @property
    def details(self) -> dict[str, str]:
        """For the device's identity."""
        options = {
            f"accelerator_options.{name}.{key}": value
            for name, group in self.groups.items()
            for key, value in group.items()
        }
        return {"accelerator": self.hardware.value, "precision": self.precision.value, **options}


def _groups(given: Options) -> dict[str, dict[str, str]]:
    groups = {}
    for name in _names(given):
        group = given.section(name)
        groups[name] = {key: group.text(key) for key in _names(group)}
    return groups


def _names(options: Options) -> list[str]:
    for name in options:
        if not _NAME.fullmatch(name):
            raise options.error(name, f"{name!r} cannot name an option: use letters, digits, _, - and .")
    return list(options)


def _literal(value: str) -> str:
    return value if _UNQUOTED.fullmatch(value) else json.dumps(value, ensure_ascii=False)
