"""Where the suite and the example `devices.yaml` that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds them inside the package; a checkout holds them at its top.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

SPECS = _ROOT / "specs"
# What a user can give as a path, and the files below SPECS that each stands for.
QUICK, FULL = "bundled:quick", "bundled:full"
SETS = {QUICK: "*.mod.py", FULL: "**/*.mod.py"}
DEVICES = _ROOT / "devices.yaml"
