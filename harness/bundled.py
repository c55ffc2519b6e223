"""Where the suite and the example `devices.yaml` that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds them inside the package; a checkout holds them at its top.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

SPECS = _ROOT / "specs"
# What a user can give as a path, and the files below SPECS that each stands for.
QUICK, FULL = "bundled:quick", "bundled:full"
SETS = {QUICK: "*.mod.py", FULL: "**/*.mod.py"}
PREFIX = "bundled:"  # before one spec's path below SPECS, as in `bundled:full/axes.mod.py`
DEVICES = _ROOT / "devices.yaml"


def specs_of(path: Path) -> list[Path]:
    """The files that a set's name or one spec's stands for. Any other path gives none."""
    if pattern := SETS.get(str(path)):
        return sorted(SPECS.glob(pattern))
    if not str(path).startswith(PREFIX):
        return []
    return [file for file in SPECS.glob(SETS[FULL]) if portable(file) == str(path)]


def portable(path: Path) -> str:
    """What to type for a file. A bundled spec gets the name that finds it in any install."""
    return PREFIX + path.relative_to(SPECS).as_posix() if path.is_relative_to(SPECS) else str(path)
