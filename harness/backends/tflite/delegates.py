"""The `delegate` and `delegate_options` of an entry."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Self

from harness.backends.runner.settings import Library, read_library
from harness.backends.tflite.gpu import GpuOptions
from harness.devices.options import Options
from harness.errors import suggest

KEYS = ("delegate", "delegate_options")


class DelegateKind(IntEnum):
    """The numbers are on the wire."""

    NONE = 0
    NNAPI = 1
    XNNPACK = 2
    EXTERNAL = 3
    GPU = 4


_NAMED = {kind.name.lower(): kind for kind in DelegateKind if kind is not DelegateKind.EXTERNAL}


@dataclass(frozen=True)
class Delegate:
    kind: DelegateKind
    library: Library = ""
    options: dict[str, str] = field(default_factory=dict)
    gpu: GpuOptions | None = None

    @classmethod
    def read(cls, options: Options) -> Self:
        name = options.text("delegate", "none")
        if name == "gpu":
            return cls(DelegateKind.GPU, gpu=GpuOptions.read(options))
        if name in _NAMED:
            if "delegate_options" in options:
                problem = '"delegate_options" are for an external delegate, or for gpu: set "delegate" to one'
                raise options.error("delegate_options", problem)
            return cls(_NAMED[name])
        library = read_library(options, "delegate")
        if not isinstance(library, Path) and "/" not in name and not re.search(r"\.(so|dylib|dll)\b", name):
            advice = suggest(name, _NAMED) or "; give nnapi, gpu, xnnpack, or an external delegate's library"
            raise options.error("delegate", f'unknown delegate "{name}" in {options.subject}{advice}')
        if "delegate_options" not in options:
            return cls(DelegateKind.EXTERNAL, library)
        given = options.section("delegate_options")
        return cls(DelegateKind.EXTERNAL, library, {key: given.text(key) for key in given})

    @property
    def name(self) -> str:
        return Path(self.library).name if self.kind is DelegateKind.EXTERNAL else self.kind.name

    @property
    def type(self) -> str:
        """An external delegate does not say what it computes on."""
        return {DelegateKind.EXTERNAL: "unknown", DelegateKind.GPU: "gpu"}.get(self.kind, "cpu")

    @property
    def details(self) -> dict[str, str]:
        """For the device's identity."""
        if self.kind is not DelegateKind.EXTERNAL:
            return {"delegate": self.kind.name.lower(), **(self.gpu.details if self.gpu else {})}
        options = {f"delegate_options.{key}": value for key, value in self.options.items()}
        return {"delegate": str(self.library), **options}


def loses_precision(options: Options) -> bool:
    """Whether the entry lets its delegate compute all float32 in float16."""
    return options.text("delegate", "none") == "gpu" and GpuOptions.read(options).loses_precision
