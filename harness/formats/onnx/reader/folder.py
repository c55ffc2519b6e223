"""A folder in ONNX's test layout as a case, with the folder's own inputs, outputs and tolerances."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from google.protobuf.message import DecodeError
from msgspec.structs import replace
from onnx import TensorProto, ValueInfoProto

from harness import limits
from harness.errors import InputError
from harness.files import as_text, read_bytes, read_text
from harness.formats.onnx.reader.file import external_files, load_model
from harness.formats.onnx.reader.graph import OnnxGraph
from harness.formats.onnx.reader.layout import FOLDER_ORACLE, data_sets
from harness.formats.onnx.reader.network import read_network
from harness.formats.onnx.reader.tensors import is_held, plain_type, to_array, type_name, type_of
from harness.formats.registry import ReadOptions
from harness.ir import (
    Array,
    Case,
    Dialect,
    Graph,
    InvalidGraph,
    Lifetime,
    ModelFile,
    Operand,
    Operation,
    TensorType,
)
from harness.ir.excerpts import graph_of
from harness.ir.signature import BF16, F32
from harness.ir.validate import check_case

_BFLOAT16_RTOL = 2.0**-6  # as ONNX's own runner allows


class _Tolerance(msgspec.Struct):
    """`data.json`, with ONNX's defaults."""

    atol: Annotated[float, msgspec.Meta(ge=0)] = 1e-7
    rtol: Annotated[float, msgspec.Meta(ge=0)] = 1e-3


def folder_cases(path: Path, progress: Callable[[], None]) -> tuple[list[Case], list[Path]]:
    """The cases of the folder that has this model, and the other files that they came from."""
    try:
        model, content = load_model(path)
        graph, files = OnnxGraph(model), [path.with_name("data.json"), *external_files(path)]
        name = re.sub(r"\s", "_", as_text(Path(os.path.abspath(path)).parent.name)) or "model"  # noqa: PTH100
        if reason := beyond_cases(graph):
            return [_untested(name, graph, reason)], files
        cases = {}
        for folder in data_sets(path.parent):
            inputs = _tensors(folder, "input", graph.inputs, files)
            if not os.path.lexists(folder / "output_0.pb"):
                return [_untested(name, graph, f"{folder.name} has no expected outputs")], files
            outputs = _tensors(folder, "output", list(model.graph.output), files)
            case = case_of(name, graph, content, inputs, outputs, progress)
            if case.file:
                case = replace(case, oracle=FOLDER_ORACLE, tolerance=_tolerance(files[0], graph, case))
            cases[folder.name] = case
        return _joined(cases, graph), files
    except (InputError, InvalidGraph) as error:
        raise InputError(
            str(error) if str(error).startswith(f"{path.parent}/") else f"{path}: {error}"
        ) from None


def beyond_cases(graph: OnnxGraph) -> str:
    """Why no case can hold the model's inputs and outputs, if none can."""
    ends = (*graph.inputs, *graph.model.graph.output)
    unheld = (each for each in ends if each.type.WhichOneof("value") and not is_held(each.type))
    return next((f'"{each.name}" is a {type_name(each.type)}, which no case can hold' for each in unheld), "")


def case_of(
    name: str,
    graph: OnnxGraph,
    content: bytes,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    progress: Callable[[], object] = tuple,
) -> Case:
    """The whole model on these inputs. Raises `InputError` or `InvalidGraph`."""
    results = {each: type_of(y) for each, y in zip(graph.outputs, outputs, strict=True)}
    network = read_network(graph, ReadOptions(values=inputs, progress=progress), results)
    if untestable := [layer for layer in network.layers if layer.untestable]:
        return _untested(name, graph, untestable[0].missing)
    operations = tuple(op for layer in network.layers for op in layer.operations)
    main = Graph(network.operands, operations, network.inputs, network.outputs, Dialect.GENERAL)
    declared = [(main.operands[i].type.shape, main.operands[i].type.kind.dtype) for i in main.outputs]
    reasons = [layer.missing for layer in network.layers if layer.missing]
    if declared != [(y.shape, y.dtype) for y in outputs]:
        reasons.append("its expected outputs have other shapes or types than its nodes give")
    if reasons:
        given = [main.operands[i] for i in main.inputs]
        types = {main.operands[i].name: main.operands[i].type for i in main.outputs}
        for each, y in zip(graph.outputs, outputs, strict=True):
            if each not in types or (types[each].shape, types[each].kind.dtype) != (y.shape, y.dtype):
                types[each] = plain_type(type_of(y))
        main = _opaque(
            graph, [*given, *(Operand(y, types[y], Lifetime.OUTPUT) for y in graph.outputs)], reasons[0]
        )
    case = Case(name, (main,), operator=network.layers[0].operator if len(network.layers) == 1 else "")
    case = case.with_values(dict(zip(main.outputs, outputs, strict=True))).with_file(
        ModelFile("onnx", content)
    )
    check_case(case)
    return case


def _opaque(graph: OnnxGraph, ends: Sequence[Operand], reason: str) -> Graph:
    """One foreign operation in place of all the nodes."""
    operators = {node.op_type for node in graph.nodes}
    operators = operators - {"QuantizeLinear", "DequantizeLinear"} or operators
    main = graph_of(ends, [], Dialect.GENERAL)
    name = f"ONNX:{operators.pop() if len(operators) == 1 else 'model'}"
    return replace(main, operations=(Operation(name, main.inputs, main.outputs, reason),))


def _untested(name: str, graph: OnnxGraph, reason: str) -> Case:
    """With no file, it is offered to no device."""
    output = Operand("output", TensorType(F32, (1,)), Lifetime.OUTPUT, ignored=True)
    return Case(name, (_opaque(graph, [output], f"not tested: {reason}"),))


def _tensors(folder: Path, side: str, ends: Sequence[ValueInfoProto], files: list[Path]) -> list[Array]:
    arrays = []
    for position, end in enumerate(ends):
        files.append(path := folder / f"{side}_{position}.pb")
        if not path.is_file():
            raise InputError(f'{path}: no such file, and the model has the {side} "{end.name}" there')
        content = read_bytes(path, limits.MODEL_BYTES)
        try:
            arrays.append(values := to_array(TensorProto.FromString(content)))
        except (DecodeError, InputError) as error:
            raise InputError(f"{path}: it is not a whole TensorProto: {error}") from None
        found, declared = type_of(values), end.type.tensor_type
        extents = [x.dim_value if x.HasField("dim_value") else -1 for x in declared.shape.dim]
        fits = len(extents) == values.ndim and all(
            a < 0 or a == b for a, b in zip(extents, values.shape, strict=True)
        )
        if not is_held(found) or declared.elem_type not in (0, found.tensor_type.elem_type):
            raise InputError(
                f'{path}: it holds {type_name(found)}, but "{end.name}" is {type_name(end.type)}'
            )
        if side == "input" and declared.HasField("shape") and not fits:
            raise InputError(f'{path}: it has shape {list(values.shape)}, but "{end.name}" has {extents}')
    return arrays


def _tolerance(path: Path, graph: OnnxGraph, case: Case) -> tuple[float, float] | None:
    """A spec's case that the harness exported is judged as that case is."""
    found = _Tolerance()
    if path.is_file():
        try:
            found = msgspec.json.decode(read_text(path, limits.CONFIG_BYTES), type=_Tolerance)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f'{path}: it is not JSON such as {{"atol": 1e-7, "rtol": 1e-3}}: {error}'
            ) from None
    elif graph.model.producer_name == "npu-harness":
        return None
    is_coarse = any(y.type.kind is BF16 for y in case.outputs)
    return found.atol, max(found.rtol, _BFLOAT16_RTOL) if is_coarse else found.rtol


def _joined(cases: dict[str, Case], graph: OnnxGraph) -> list[Case]:
    """One case, but for a set with other shapes than the first, which cannot share its compilation."""
    first = next(iter(cases.values()))
    alike = [case for case in cases.values() if _end_types(case) == _end_types(first)]
    if any(case.job().graphs != _fed_like(first, case) for case in alike[1:]):
        reason = "its sets of inputs differ in a parameter"
        alike = [replace(case, graphs=(_opaque(graph, _ends(case), reason),)) for case in alike]
    apart = {label: case for label, case in cases.items() if _end_types(case) != _end_types(first)}
    return [
        alike[0].followed_by(alike[1:]),
        *(replace(case, name=f"{case.name}_{label}") for label, case in apart.items()),
    ]


def _fed_like(case: Case, other: Case) -> tuple[Graph, ...]:
    """The graphs of its job, with the other's inputs."""
    return (
        case.with_values(dict(zip(case.graphs[0].inputs, (x.array() for x in _ends(other)), strict=False)))
        .job()
        .graphs
    )


def _ends(case: Case) -> list[Operand]:
    main = case.graphs[0]
    return [main.operands[i] for i in main.inputs + main.outputs]


def _end_types(case: Case) -> list[TensorType]:
    return [x.type for x in _ends(case)]
