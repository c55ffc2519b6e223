"""The formats of models. Every command imports this, so an entry's code is imported only when called."""

import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from harness.formats.trimming import Trim
    from harness.ir import Array, Case, Job, Shape
    from harness.ir.network import Excerpt, Layer, Network


class Unwritable(Exception):
    """A format's writer has no model for a case."""

    @property
    def reason(self) -> str:
        return str(self)


class ExportedModel(NamedTuple):
    """A model file whose outputs are the job's, in their order, shapes and types."""

    content: bytes
    inputs: "dict[str, Array]"  # what to feed it, by name and in its order
    helper_operations: tuple[str, ...] = ()  # operators that the job has no operation for
    #: From the model's outputs to the job's. They differ only for a user's own file, as with int64 or rank 0.
    as_declared: "Callable[[Sequence[Array]], tuple[Array, ...]]" = tuple


class ReadOptions(NamedTuple):
    """What the user said that decides which network a file gives. An input's name may be empty."""

    shapes: "Mapping[str, Shape]" = MappingProxyType({})  # `--input-shape`
    outputs: Sequence[str] = ()  # `--output-node`
    signature: str = ""  # one of those that `ModelFormat.signatures` lists
    arrays: "Sequence[tuple[str, Shape]]" = ()  # the shape of each array of `--input`
    values: "Sequence[Array]" = ()  # of every input, if the network is for these alone
    progress: Callable[[], object] = tuple  # to call between the steps that take time


#: A layer's outputs for these inputs, or None if it cannot be run. It is called in a worker, so it may crash.
RunLayer = Callable[[bytes, "Network", "Layer", Sequence["Array"]], "list[Array] | None"]


class ModelFormat(NamedTuple):
    """A function is None where the format lacks it."""

    #: For `--format` and `Job.file`. In capitals, it marks an operator that has no operation: `NAME:COS`.
    name: str
    #: How a message refers to one of its files.
    noun: str
    #: In lower case, and the usual one first.
    suffixes: tuple[str, ...]
    #: From a path to the network, and to the file's bytes if a backend can run those. Raises `InputError`.
    read: "Callable[[Path, ReadOptions], tuple[Network, bytes | None]] | None" = None
    #: Which of `--input-shape`, `--output-node` and `--signature` it heeds.
    flags: tuple[str, ...] = ()
    #: The names of a file's entry points. The first is the main one, and its cases do not bear its name.
    signatures: Callable[[Path], list[str]] | None = None
    #: Whether each layer is a case, as well as the whole model.
    has_layer_cases: bool = True
    #: From a case to the files of its folder, by name. With True, types may change to suit the format's own
    #: kernels. Raises `Unwritable`.
    write: "Callable[[Case, bool], dict[str, bytes]] | None" = None
    #: What `write` names the inputs and the expected outputs.
    tensor_files: tuple[str, str] = ("inputN.npy", "outputN.npy")
    #: From a job with one set of inputs to its model. Raises `Unwritable`.
    export: "Callable[[Job], ExportedModel] | None" = None
    #: From a file's bytes to a model of some of its layers, unchanged, or to None if there can be none.
    cut: "Callable[[bytes, Network, Excerpt], bytes | None] | None" = None
    #: On the format's own reference kernels.
    run_layer: RunLayer | None = None
    #: What results call those kernels.
    oracle: str = "the format's own kernels"
    #: Further kernels for a layer that those cannot run, each with what results call it.
    more_oracles: tuple[tuple[str, RunLayer], ...] = ()
    #: The other files that `read` looks at.
    files_beside: Callable[[Path], list[Path]] | None = None
    #: A model's name, where that is not its file's stem.
    model_name: Callable[[Path], str] | None = None
    #: From what `cut` gave to the same with shorter axes, or to None. It need not be valid.
    trim: "Callable[[bytes, Trim], bytes | None] | None" = None


def _call(function: str, *arguments: object) -> Any:
    return pkgutil.resolve_name(function)(*arguments)


def lazy(function: str) -> Callable[..., Any]:
    """The function `module:name`, whose module is imported at the first call."""
    return partial(_call, function)


FORMATS = [
    ModelFormat(
        "tflite",
        "a .tflite model",
        (".tflite",),
        read=lazy("harness.formats.tflite.reader:read_file"),
        write=lazy("harness.formats.tflite.bundle:bundle"),
        export=lazy("harness.backends.tflite.exporting:export"),
        flags=("--input-shape", "--signature"),
        signatures=lazy("harness.formats.tflite.entry_points:signature_names"),
        cut=lazy("harness.formats.tflite.excerpt:cut"),
        trim=lazy("harness.formats.tflite.trimming:trim"),
        run_layer=lazy("harness.backends.tflite.single:run_operator"),
        oracle="TFLite's reference kernels",
    ),
    ModelFormat(
        "graphdef",
        "a GraphDef",
        (".pbtxt", ".pb"),
        read=lazy("harness.formats.graphdef.importer:read_file"),
        flags=("--input-shape", "--output-node"),
        has_layer_cases=False,
        files_beside=lazy("harness.formats.graphdef.info:find_info"),
        model_name=lazy("harness.formats.graphdef.info:model_name"),
    ),
    ModelFormat(
        "onnx",
        "an ONNX model",
        (".onnx",),
        read=lazy("harness.formats.onnx.reader.entry:read_file"),
        flags=("--input-shape",),
        cut=lazy("harness.formats.onnx.reader.excerpt:cut"),
        trim=lazy("harness.formats.onnx.reader.trimming:trim"),
        run_layer=lazy("harness.formats.onnx.reader.excerpt:run_on_reference"),
        oracle="onnx.reference",
        more_oracles=(("ONNX Runtime's CPU", lazy("harness.formats.onnx.reader.excerpt:run_on_runtime")),),
        files_beside=lazy("harness.formats.onnx.reader.file:external_files"),
        write=lazy("harness.formats.onnx.bundle:bundle"),
        tensor_files=("test_data_set_0/input_N.pb", "test_data_set_0/output_N.pb"),
        export=lazy("harness.formats.onnx.writer:export"),
    ),
]


def readable() -> list[ModelFormat]:
    return [each for each in FORMATS if each.read]


def format_of(path: Path) -> ModelFormat | None:
    return next((each for each in readable() if path.name.lower().endswith(each.suffixes)), None)


def model_suffixes() -> tuple[str, ...]:
    return tuple(suffix for each in readable() for suffix in each.suffixes)


def writable() -> dict[str, ModelFormat]:
    """The formats that have a writer, by name."""
    return {each.name: each for each in FORMATS if each.write}


def reproducer_format(case: "Case", taken: Collection[str] = ()) -> ModelFormat:
    """One that has a writer: of those that the device takes if there is any, and the case's own if it can."""
    formats = {name: each for name, each in writable().items() if name in taken} or writable()
    return formats.get(case.file.format if case.file else "") or next(iter(formats.values()))
