"""What a benchmark is given, and what it gives back."""

import sys
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    scratch: Path  # an empty folder, removed afterwards
    rows: frozenset[str] = frozenset()  # those asked for; none means all
    aosp: Path | None = None  # AOSP's NeuralNetworks tree
    corpus: Path | None = None  # the CTS vectors, as case files
    emulated: Path | None = None  # a folder whose devices.yaml has the device `emulated`
    peer_python: Path = field(default_factory=lambda: Path(sys.executable))
    repeats: int = 3
    minilm: Path | None = None  # all-MiniLM-L6-v2, as an ONNX file

    def wants(self, row: str) -> bool:
        return not self.rows or row in self.rows


@dataclass(frozen=True)
class Target:
    """A bound on our figure divided by the peer's."""

    ratio: float
    is_ceiling: bool

    def holds(self, ratio: float) -> bool:
        return ratio <= self.ratio if self.is_ceiling else ratio >= self.ratio

    def __str__(self) -> str:
        return f"at {'most' if self.is_ceiling else 'least'} {self.ratio:g}x"


def at_most(ratio: float) -> Target:
    return Target(ratio, is_ceiling=True)


def at_least(ratio: float) -> Target:
    return Target(ratio, is_ceiling=False)


@dataclass(frozen=True)
class Measured:
    """Two figures in one unit, taken side by side."""

    name: str
    ours: float
    peer: float
    unit: str  # such as "s", "MiB" or "cases/s"
    beside: str  # what the peer is
    target: Target
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    @property
    def holds(self) -> bool:
        return self.target.holds(self.ratio)


@dataclass(frozen=True)
class Skipped:
    name: str
    note: str  # what is missing, and how to supply it


Row = Measured | Skipped
