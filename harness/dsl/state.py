"""What every builder can know of the spec that is running."""

import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType

from harness.dsl.problems import SpecError, one_of, shown
from harness.files import as_text
from harness.ir import Dialect, Lifetime

_VERSION = re.compile(r"V\d_\d|AIDL_V\d+")


@dataclass(slots=True)
class Configuration:
    """The settings that a spec may assign to."""

    dialect: str = "nnapi"
    use_shm_for_weights: bool = False
    test_dynamic_output_shape: bool = True  # of the older generator; here that is a mode, which a run chooses


@dataclass(eq=False)
class Spec:
    path: Path
    configuration: Configuration = field(default_factory=Configuration)
    latest_model: object = None  # what an example is for, unless it names another
    versions: dict[str, str | None] = field(default_factory=dict)  # by case name

    def __post_init__(self) -> None:
        self.filename = str(self.path)
        self.name = as_text(self.path.name).partition(".")[0]
        folders = reversed(Path(os.path.normpath(self.path.absolute())).parent.parts)
        self.version = next(filter(_VERSION.fullmatch, folders), None)

    def __deepcopy__(self, memo: object) -> "Spec":
        return self  # a copied model still belongs to this spec

    @property
    def constant(self) -> Lifetime:
        """The lifetime of a constant that is declared now."""
        return Lifetime.SHARED_CONSTANT if self.configuration.use_shm_for_weights else Lifetime.CONSTANT

    @property
    def dialect(self) -> Dialect:
        return Dialect(one_of(self.configuration.dialect, list(map(str, Dialect)), "dialect"))

    def line(self) -> int | None:
        """The line that the spec is running."""
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_filename != self.filename:
            frame = frame.f_back
        return frame.f_lineno if frame else None

    def set_version(self, version: str | None, *cases: str) -> None:
        self.versions.update(dict.fromkeys(cases, checked_version(version)))


def checked_version(version: object) -> str | None:
    if version is None or (isinstance(version, str) and _VERSION.fullmatch(version)):
        return version
    raise SpecError(f'a version is written like "V1_2" or "AIDL_V3", not {shown(version)}')
