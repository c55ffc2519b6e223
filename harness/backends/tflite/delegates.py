"""The `delegate` and `delegate_options` of an entry."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Self

from harness.backends.runner.settings import Library, read_library
from harness.devices.options import Options
from harness.devices.transport import transport_key
from harness.errors import suggest

KEYS = ("delegate", "delegate_options")


class DelegateKind(IntEnum):
    """The numbers are on the wire."""

    NONE = 0
    NNAPI = 1
    XNNPACK = 2
    EXTERNAL = 3


_NAMED = {"none": DelegateKind.NONE, "nnapi": DelegateKind.NNAPI, "xnnpack": DelegateKind.XNNPACK}


@dataclass(frozen=True)
class Delegate:
    kind: DelegateKind
    library: Library = ""
    options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, options: Options) -> Self:
        name = options.text("delegate", "none")
        if name in _NAMED:
            if "delegate_options" in options:
                problem = '"delegate_options" are for an external delegate: set "delegate" to its library'
                raise options.error("delegate_options", problem)
            return cls(_NAMED[name])
        library = read_library(options, "delegate")
        if not isinstance(library, Path) and not re.search(r"\.(so|dylib|dll)\b", name):
            advice = suggest(name, _NAMED) or "; give nnapi, xnnpack, or an external delegate's library"
            raise options.error("delegate", f'unknown delegate "{name}" in {options.subject}{advice}')
        if transport_key(options) and name.startswith("/") and not Path(name).is_file():
            library = name  # the phone's own, such as one under /vendor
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
        return "unknown" if self.kind is DelegateKind.EXTERNAL else "cpu"

    @property
    def details(self) -> dict[str, str]:
        """For the device's identity."""
        if self.kind is not DelegateKind.EXTERNAL:
            return {"delegate": self.kind.name.lower()}
        options = {f"delegate_options.{key}": value for key, value in self.options.items()}
        return {"delegate": str(self.library), **options}
