"""Where Arm's three tools are, and their command lines."""

import re
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from harness.errors import DeviceError
from harness.imports import require_extra

CONVERTER, SERIALIZER, REFERENCE_MODEL = "tosa-converter-for-tflite", "tosa-opt", "tosa_reference_model"
# Or the reference model runs gdb on itself when it stops, which is slow and buries its own message.
VARIABLES = {"TOSA_MODEL_NO_BACKTRACE": "1"}

_EXTENSIONS = "int16,int4,bf16,fft,variable,controlflow,doubleround"
_TARGET = f"specification_version=1.0 level=none profiles=pro_int,pro_fp extensions={_EXTENSIONS}"
_IMPORT = "import sys; sys.path.append(sys.argv[1]); import tosa_converter_for_tflite as c"
# Its default is bytecode, which is what we need: the two packages disagree on MLIR's text.
_CONVERT = f"{_IMPORT}; c.tflite_flatbuffer_to_tosa_mlir(sys.argv[2], 'model.mlir')"
_AS_TEXT = "c.TosaConverterOutputFormat.Text"
_DESCRIBE = f"{_IMPORT}; c.tflite_flatbuffer_to_tosa_mlir(sys.argv[2], 'model.txt', {_AS_TEXT})"
_FOREIGN_OPERATOR = re.compile(r'\s*(?:%[^=]+= )?"?(?!tosa\.|func\.)([a-z]+\.\w+)')
_RETURNED = re.compile(r"^ +return (%.*?) :", re.MULTILINE)


class Tools:
    """The packages' own commands are passed over: they need PATH, start slowly, and hide a signal."""

    def __init__(self) -> None:
        """Raises `DeviceError`."""
        require_extra("tosa", "tosa_converter_for_tflite", "tosa_tools")
        try:
            converter, tools = map(metadata.distribution, (CONVERTER, "tosa-tools"))
        except metadata.PackageNotFoundError as error:
            raise DeviceError(f"{error}; install it again with pip") from None
        self.versions = {"converter_version": converter.version, "tools_version": tools.version}
        self._site = Path(str(converter.locate_file(""))).absolute()
        self._programs = Path(str(tools.locate_file("tosa_tools/bin"))).absolute()

    def trials(self) -> dict[str, tuple[list[str], int]]:
        """For each tool, a command that only loads it, and the code that it then exits with."""
        return {
            CONVERTER: (self._python(_IMPORT), 0),
            SERIALIZER: ([str(self._programs / SERIALIZER), "--version"], 0),
            # After `--version` it goes on to look for a test, and aborts.
            REFERENCE_MODEL: ([str(self._programs / REFERENCE_MODEL), "--help"], 1),
        }

    def convert(self, model: Path) -> list[str]:
        return [*self._python(_CONVERT), model.name]

    def describe(self, model: Path) -> list[str]:
        """The same conversion as text, for `unconverted` to read."""
        return [*self._python(_DESCRIBE), model.name]

    def serialize(self) -> list[str]:
        """It also prints the TOSA, which a failure's log then has."""
        return [
            str(self._programs / SERIALIZER),
            "model.mlir",
            f"--tosa-attach-target={_TARGET}",
            "--tosa-convert-integer-type-to-signless",  # the converter leaves uint8 inputs and outputs
            "--tosa-validate=strict-op-spec-alignment",
            "--tosa-serialize=tosa-flatbuffer-filename=model.tosa",
            "--mlir-print-op-on-diagnostic=false",
            "--mlir-elide-elementsattrs-if-larger=16",
            "--mlir-disable-threading",
        ]

    def execute(self) -> list[str]:
        return [str(self._programs / REFERENCE_MODEL), "--test_desc=test.json", "--tosa_level=NONE"]

    def _python(self, code: str) -> list[str]:
        return [sys.executable, "-I", "-S", "-c", code, str(self._site)]


def unconverted(folder: Path) -> list[str]:
    """The operators that are not TOSA's, in the text that `describe` wrote."""
    with (folder / "model.txt").open(errors="replace") as lines:
        return list(dict.fromkeys(found[1] for line in lines if (found := _FOREIGN_OPERATOR.match(line))))


def output_names(printed: str, count: int) -> list[str]:
    """From what `serialize` printed. A value has one name, even if it is an input or is returned twice."""
    found = _RETURNED.search(printed)
    values = found[1].split(", ") if found else [f"%{i}" for i in range(count)]
    computed = dict.fromkeys(value for value in values if not value.startswith("%arg"))
    names = {value: f"TosaOutput_{i}" for i, value in enumerate(computed)}
    return [names.get(value) or value.replace("%arg", "TosaInput_") for value in values]


def descriptor(
    folder: Path, inputs: Sequence[Path], outputs: Sequence[Path], names: Sequence[str]
) -> dict[str, object]:
    """The content of `test.json` in this folder. The names are the outputs'."""
    return {
        "tosa_file": "model.tosa",
        "ifm_name": [f"TosaInput_{i}" for i in range(len(inputs))],
        "ifm_file": [str(path.relative_to(folder)) for path in inputs],
        "ofm_name": list(names),
        "ofm_file": [str(path.relative_to(folder)) for path in outputs],
    }
