"""Float LSTMs, RNNs and SVDF. Where something else reads their variables, those follow their outputs."""

from collections.abc import Iterable

from harness.formats.tflite.import_context import Argument, ImportContext, NoCounterpart, Value
from harness.formats.tflite.importer import imports
from harness.formats.tflite.importer.common import cell_activation, widened

#: The operators that update variables among their inputs.
STATEFUL = frozenset(
    {"LSTM", "RNN", "SVDF"}
    | {f"{ways}DIRECTIONAL_SEQUENCE_{cell}" for ways in ("UNI", "BI") for cell in ("LSTM", "RNN")}
)


def _tensors(s: ImportContext, positions: Iterable[int]) -> list[Argument]:
    """Old files leave an input out by making it empty."""
    x = s.input(0)
    if not x.kind.is_float:
        raise NoCounterpart("it has integer activations")
    given = map(s.optional, positions)
    return [widened(s, x, each) if each is not None and each.type.size else None for each in given]


def _lstm_options(s: ImportContext) -> list[Argument]:
    if s.flag("DiagonalRecurrentTensors"):
        raise NoCounterpart("its recurrent weights are diagonal")
    return [cell_activation(s), s.real("CellClip"), s.real("ProjClip")]


@imports("LSTM")
def lstm(s: ImportContext) -> list[Value]:
    if s.integer("KernelType"):
        raise NoCounterpart("it uses the basic kernel")
    norms = _tensors(s, range(20, 24))
    inputs = [*_tensors(s, range(20)), *_lstm_options(s), *(norms if any(norms) else ())]
    _, *states, output = s.emit_many("LSTM", inputs, [s.out] * 4)
    return [output, *states][: len(s.outputs)]


@imports("UNIDIRECTIONAL_SEQUENCE_LSTM")
def sequence_lstm(s: ImportContext) -> list[Value]:
    inputs = [*_tensors(s, range(20)), *_lstm_options(s), s.flag("TimeMajor"), *_tensors(s, range(20, 24))]
    return s.emit_many("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, s.outputs)


@imports("BIDIRECTIONAL_SEQUENCE_LSTM")
def bidirectional_lstm(s: ImportContext) -> list[Value]:
    form = [*_lstm_options(s), s.flag("MergeOutputs"), s.flag("TimeMajor")]
    inputs = [*_tensors(s, range(48)), *form, *[None] * 8]  # TFLite's has no layer normalisation
    return s.emit_many("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, s.outputs)


@imports("RNN")
def rnn(s: ImportContext) -> list[Value]:
    state, output = s.emit_many("RNN", [*_tensors(s, range(5)), cell_activation(s)], [s.out] * 2)
    return [output, state][: len(s.outputs)]


@imports("UNIDIRECTIONAL_SEQUENCE_RNN")
def sequence_rnn(s: ImportContext) -> list[Value]:
    inputs = [*_tensors(s, range(5)), cell_activation(s), int(s.flag("TimeMajor"))]
    return s.emit_many("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, s.outputs)


@imports("BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional_rnn(s: ImportContext) -> list[Value]:
    inputs = [*_tensors(s, range(12)), cell_activation(s), s.flag("TimeMajor"), s.flag("MergeOutputs")]
    return s.emit_many("BIDIRECTIONAL_SEQUENCE_RNN", inputs, s.outputs)


@imports("SVDF")
def svdf(s: ImportContext) -> Value:
    state = s.input(4)
    if len(s.outputs) > 1 or state.data is None or state.data.any():
        raise NoCounterpart("other operators use its state, which NNAPI lays out differently")
    inputs = [*_tensors(s, range(5)), s.integer("Rank"), cell_activation(s)]
    return s.emit_many("SVDF", inputs, [s.out] * 2)[1]
