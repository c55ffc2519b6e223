"""Case files: expanded cases as JSON, with no code in them. `docs/formats.md` defines the format."""

import gzip
import io
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from harness import limits
from harness.errors import InputError, newer_format
from harness.files import decode_text, read_bytes
from harness.ir import (
    Blocks,
    Case,
    DataType,
    Dialect,
    Drift,
    Graph,
    InputSet,
    InvalidGraph,
    Lifetime,
    ModelFile,
    Operand,
    Operation,
    TensorType,
    float32,
)
from harness.ir.graph import foreign_operations
from harness.ir.nnapi.codes import OPERATION_CODES
from harness.ir.nnapi.restrictions import missing_type
from harness.ir.ops import signatures
from harness.ir.validate import check_case

FORMAT = "npu-harness-cases"
FORMAT_VERSION = 4
SUFFIXES = (".cases.json", ".cases.json.gz")
WHOLE = "_whole"  # ends the name of a whole model's case

_LARGE_BYTES = 8 * limits.MIB
_Index = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]


class _Record(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An unknown field is refused: a misspelt `zero_point` would silently change the test."""


class _Blocks(_Record):
    shape: tuple[_Index, ...]
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]


class _Operand(_Record):
    name: str
    type: DataType
    shape: tuple[int, ...]
    lifetime: Lifetime
    scale: float = 0.0
    zero_point: int = 0
    channel_axis: int | None = None
    channel_scales: tuple[float, ...] = ()
    ignored: bool = False
    buffer: _Index | None = None
    graph: _Index | None = None
    blocks: _Blocks | None = None
    static: bool = False


class _Operation(_Record):
    type: str
    inputs: tuple[_Index, ...]
    outputs: tuple[_Index, ...]
    missing: str = ""


class _Graph(_Record):
    operands: list[_Operand]
    operations: list[_Operation]
    inputs: tuple[_Index, ...]
    outputs: tuple[_Index, ...]
    dialect: Dialect = Dialect.NNAPI


class _Drift(_Record):
    largest: Annotated[float, msgspec.Meta(ge=0)]
    mean: Annotated[float, msgspec.Meta(ge=0)]


class _InputSet(_Record):
    inputs: list[_Index | None]
    outputs: list[_Index | None]
    drift: list[_Drift] = msgspec.field(default_factory=list)


class _ModelFile(_Record):
    format: str
    buffer: _Index


class _Tolerance(_Record):
    atol: Annotated[float, msgspec.Meta(ge=0)]
    rtol: Annotated[float, msgspec.Meta(ge=0)]


class _Case(_Record):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    graphs: list[_Graph]
    version: str | None = None
    relaxed: bool = False
    expect_failure: bool = False
    multinomial_tolerance: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    more_sets: list[_InputSet] = msgspec.field(default_factory=list)
    drift: list[_Drift] = msgspec.field(default_factory=list)
    tflite: _Index | None = None
    file: _ModelFile | None = None  # of any other format
    oracle: str = ""
    tolerance: _Tolerance | None = None
    operator: str = ""
    bounded: bool = False


class _Header(msgspec.Struct):
    format: str = ""
    format_version: int = 0


class _File(msgspec.Struct):
    format: str
    format_version: int
    cases: list[_Case]
    buffers: list[bytes]


def read_cases(path: Path) -> list[Case]:
    """Reads a case file, gzipped or not. Raises `InputError`."""
    text = _read_json(path)
    try:
        document = _parse(text)
        if len(document.cases) > limits.CASES_PER_SPEC:
            raise InputError(f"it has more cases than the limit of {limits.CASES_PER_SPEC:,}")
        cases: dict[str, Case] = {}
        for record in document.cases:
            if record.name in cases:
                raise InputError(f'two cases are named "{record.name}"')
            case = cases[record.name] = _to_case(record, document.buffers)
            if document.format_version < 3 and _needs_version_3(case):
                raise InputError(f'case "{record.name}" needs a "format_version" of 3')
            if document.format_version < 4 and case.bounded:
                raise InputError(f'case "{record.name}" needs a "format_version" of 4')
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return list(cases.values())


def write_cases(cases: Iterable[Case], path: Path) -> None:
    """Writes a new case file, gzipped if its name ends in `.gz`. An existing file is never replaced."""
    cases = list(cases)
    buffers: dict[bytes, int] = {}
    records = [_from_case(case, buffers) for case in cases]
    # The lowest version that holds them, so that older releases can read as much as possible.
    version = 2 if any(c.drift or c.tflite or foreign_operations(c.graphs) for c in cases) else 1
    if any(map(_needs_version_3, cases)):
        version = 3
    if any(case.bounded for case in cases):
        version = 4
    text = msgspec.json.encode(_File(FORMAT, version, records, list(buffers))) + b"\n"
    level = 6 if len(text) < _LARGE_BYTES else 1  # trained weights hardly shrink, however long it tries
    content = gzip.compress(text, compresslevel=level, mtime=0) if path.suffix == ".gz" else text
    with path.open("xb") as file:
        try:
            file.write(content)
            file.flush()
        except BaseException:
            path.unlink()
            raise


def _read_json(path: Path) -> bytes:
    content = read_bytes(path, limits.CASE_FILE_BYTES)
    # Browsers unpack downloads without renaming them, so the content decides and not the name.
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.CASE_FILE_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path}: its gzip data is damaged or cut short ({error})") from None
        if len(content) > limits.CASE_FILE_BYTES:
            limit = limits.in_mib(limits.CASE_FILE_BYTES)
            raise InputError(f"{path}: once unpacked it is over the limit of {limit}")
    # A stray byte is left to the parser, which refuses it only in a field that is read.
    return decode_text(path, content, errors="surrogateescape").encode(errors="surrogateescape")


def _needs_version_3(case: Case) -> bool:
    for graph in case.graphs:
        if graph.dialect is not Dialect.NNAPI or any(missing_type(x.type) for x in graph.operands):
            return True
        if any(op.type not in OPERATION_CODES and op.type in signatures() for op in graph.operations):
            return True
    return bool(case.other_file or case.oracle or case.tolerance or case.operator)


def _parse(text: bytes) -> _File:
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise InputError(f'it is not a case file: "format" must be "{FORMAT}"')
        if header.format_version > FORMAT_VERSION:
            raise InputError(newer_format(header.format_version, FORMAT_VERSION))
        if header.format_version < 1:
            raise InputError('it needs a "format_version", from 1')
        return msgspec.json.decode(text, type=_File)
    except msgspec.DecodeError as error:
        raise InputError(f"it is not a valid case file: {error}") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8; save it as UTF-8") from None
    except RecursionError:
        raise InputError("it is not a valid case file: its JSON is nested too deeply") from None


def _to_case(record: _Case, buffers: Sequence[bytes]) -> Case:
    try:
        graphs = tuple(
            Graph(
                tuple(_to_operand(operand, buffers) for operand in graph.operands),
                tuple(Operation(op.type, op.inputs, op.outputs, op.missing) for op in graph.operations),
                graph.inputs,
                graph.outputs,
                graph.dialect,
            )
            for graph in record.graphs
        )
        flags = record.version, record.relaxed, record.expect_failure, record.multinomial_tolerance
        more_sets = tuple(_to_set(each, buffers) for each in record.more_sets)
        drift = _to_drift(record.drift)
        case = Case(
            record.name, graphs, *flags, more_sets, drift, _buffer(record.tflite, buffers, '"tflite"')
        )
        tolerance = (record.tolerance.atol, record.tolerance.rtol) if record.tolerance else None
        case = msgspec.structs.replace(
            case,
            oracle=record.oracle,
            tolerance=tolerance,
            operator=record.operator,
            bounded=record.bounded,
            whole=bool(drift) and record.name.endswith(WHOLE),
        )
        if record.file and (content := _buffer(record.file.buffer, buffers, '"file"')):
            case = case.with_file(ModelFile(record.file.format, content))
        check_case(case)
    except InvalidGraph as error:
        raise InputError(f'case "{record.name}": {error}') from None
    return case


def _to_set(record: _InputSet, buffers: Sequence[bytes]) -> InputSet:
    sides = record.inputs, record.outputs
    inputs, outputs = (tuple(_buffer(i, buffers, "an input set") for i in side) for side in sides)
    return InputSet(inputs, outputs, _to_drift(record.drift))


def _to_drift(records: Sequence[_Drift]) -> tuple[Drift, ...]:
    return tuple(Drift(each.largest, each.mean) for each in records)


def _buffer(index: int | None, buffers: Sequence[bytes], user: str) -> bytes | None:
    if index is not None and index >= len(buffers):
        raise InvalidGraph(f"{user} uses buffer {index}, but there are {len(buffers)}")
    return None if index is None else buffers[index] or None


def _index(data: bytes | None, buffers: dict[bytes, int]) -> int | None:
    return buffers.setdefault(data, len(buffers)) if data else None


def _to_operand(record: _Operand, buffers: Sequence[bytes]) -> Operand:
    blocks = record.blocks
    declared = TensorType(
        record.type,
        record.shape,
        record.scale and float32(record.scale),
        record.zero_point,
        record.channel_axis,
        tuple(map(float32, record.channel_scales)),
        Blocks(blocks.shape, tuple(map(float32, blocks.scales)), blocks.zero_points) if blocks else None,
    )
    if record.static:
        declared = declared.with_shape(record.shape, static=True)
    data = _buffer(record.buffer, buffers, f'operand "{record.name}"')
    return Operand(record.name, declared, record.lifetime, data, record.ignored, record.graph)


def _from_case(case: Case, buffers: dict[bytes, int]) -> _Case:
    graphs = [
        _Graph(
            [_from_operand(operand, buffers) for operand in graph.operands],
            [_Operation(op.type, op.inputs, op.outputs, op.missing) for op in graph.operations],
            graph.inputs,
            graph.outputs,
            graph.dialect,
        )
        for graph in case.graphs
    ]
    record = _Case(case.name, graphs, case.version, case.relaxed, case.expect_failure)
    record.more_sets = [_from_set(each, buffers) for each in case.more_sets]
    record.drift = _from_drift(case.drift)
    record.tflite = _index(case.tflite, buffers)
    record.oracle, record.tolerance = case.oracle, _Tolerance(*case.tolerance) if case.tolerance else None
    record.operator, record.bounded = case.operator, case.bounded
    if file := case.other_file:
        record.file = _ModelFile(file.format, buffers.setdefault(file.content, len(buffers)))
    if case.multinomial_tolerance:
        record.multinomial_tolerance = case.multinomial_tolerance
    return record


def _from_set(each: InputSet, buffers: dict[bytes, int]) -> _InputSet:
    inputs, outputs = ([_index(data, buffers) for data in side] for side in (each.inputs, each.outputs))
    return _InputSet(inputs, outputs, _from_drift(each.drift))


def _from_drift(drift: Sequence[Drift]) -> list[_Drift]:
    return [_Drift(each.largest, each.mean) for each in drift]


def _from_operand(operand: Operand, buffers: dict[bytes, int]) -> _Operand:
    t = operand.type
    record = _Operand(operand.name, t.kind, t.shape, operand.lifetime, zero_point=t.zero_point)
    if t.scale:  # msgspec leaves a float out only when it is the default object itself
        record.scale = _shortest(t.scale)
    record.channel_axis = t.channel_axis
    record.channel_scales = tuple(map(_shortest, t.channel_scales))
    record.ignored = operand.ignored
    record.buffer = _index(operand.data, buffers)
    record.graph = operand.graph
    record.static = t.static
    if t.blocks:
        record.blocks = _Blocks(t.blocks.shape, tuple(map(_shortest, t.blocks.scales)), t.blocks.zero_points)
    return record


def _shortest(scale: float) -> float:
    """The shortest decimal that reads back as the same float32."""
    return float(str(np.float32(scale)))
