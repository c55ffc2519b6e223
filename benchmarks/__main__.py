"""Measure the harness beside its peers. The exit code is 1 if a measured row misses its target."""

import argparse
import importlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import table
from benchmarks.commands import as_installed
from benchmarks.rows import Measured, Row, Settings, Skipped

# Each row's module, whose `measure(settings)` gives those of its rows that `settings.wants`.
MODULES = {
    "specs": "specs",
    "lab": "devices",
    "ssh": "devices",
    "emulated": "devices",
    "phones": "devices",
    "qnn": "qnn",
    "minilm": "layers",
    "layers": "layers",
    "mobilenet": "mobilenet",
    "startup": "startup",
    "scaling": "scaling",
    "page": "report_page",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(MODULES)} (default: all)")
    add("--aosp", type=_existing, metavar="DIR", help="AOSP's NeuralNetworks tree")
    add("--corpus", type=_existing, metavar="DIR", help="the CTS vectors, as case files")
    add("--emulated", type=_existing, metavar="DIR", help="a folder whose devices.yaml has `emulated`")
    add("--minilm", type=_existing, metavar="FILE", help="all-MiniLM-L6-v2, as an ONNX file")
    add("--peer-python", type=_existing, metavar="FILE", help="the Python of the peers (default: this one)")
    add("--repeats", type=int, default=3, metavar="N", help="how often to take each timing (default: 3)")
    add("--json", type=Path, metavar="FILE", help="also write the rows and the machine here")
    return parser


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).absolute()  # Not resolved: a virtual environment's Python is a link.


def _measure(module: str, options: argparse.Namespace) -> Iterator[Row]:
    print(f"measuring {module}", file=sys.stderr)
    try:
        measure = importlib.import_module(f"benchmarks.{module}").measure
    except ModuleNotFoundError as missing:
        yield Skipped(module, f"{missing.name} is not installed")
        return
    with tempfile.TemporaryDirectory(prefix="harness-benchmark-") as scratch:
        yield from measure(
            Settings(
                Path(scratch),
                frozenset(options.rows),
                options.aosp,
                options.corpus,
                options.emulated,
                options.peer_python or Path(sys.executable),
                options.repeats,
                options.minilm,
            )
        )


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if unknown := [row for row in options.rows if row not in MODULES]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(MODULES)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    modules = dict.fromkeys(MODULES[row] for row in options.rows or MODULES)
    with tempfile.TemporaryDirectory(prefix="harness-benchmark-") as home, as_installed(Path(home)):
        rows = [row for module in modules for row in _measure(module, options)]
    print(table.as_markdown(rows))
    if options.json:
        options.json.write_text(table.as_json(rows))
    return int(any(isinstance(row, Measured) and not row.holds for row in rows))


if __name__ == "__main__":
    sys.exit(main())
