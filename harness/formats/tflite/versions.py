"""The version of an operator that a node needs. Runtimes and delegates refuse one they do not know."""

from collections.abc import Callable, Sequence

from harness.formats.tflite.model import ABSENT, Node, Slot
from harness.ir import TensorType

Types = Sequence[TensorType]
#: Whether a node with these inputs and outputs uses a feature.
Feature = Callable[[Types, Types], bool]


def _takes(dtype: str) -> Feature:
    return lambda inputs, _: inputs[0].kind.dtype == dtype


def _takes_or_gives(dtype: str) -> Feature:
    return lambda inputs, outputs: dtype in (inputs[0].kind.dtype, outputs[0].kind.dtype)


def _broadcasts_beyond_4d(inputs: Types, outputs: Types) -> bool:
    return inputs[0].shape != inputs[1].shape and len(outputs[0].shape) > 4


def _always(inputs: Types, outputs: Types) -> bool:
    return True


_INT8 = _takes("int8")

# The version that brought each feature that lowering uses. An operator that is not here cannot be written.
_SINCE: dict[str, dict[int, Feature]] = {
    "ADD": {2: _INT8, 6: _takes("float16")},
    "AVERAGE_POOL_2D": {2: _INT8},
    "BROADCAST_TO": {2: _always, 3: _INT8},
    "CAST": {3: _takes_or_gives("int8"), 5: _takes_or_gives("float16")},
    "CONCATENATION": {2: _INT8},
    "CONV_2D": {3: _INT8},
    "MAXIMUM": {2: _INT8, 3: _broadcasts_beyond_4d},
    "MAX_POOL_2D": {2: _INT8},
    "PAD": {2: _INT8},
    "PADV2": {2: _INT8},
    "QUANTIZE": {},
    "RESHAPE": {},
    "SLICE": {2: _INT8},
    "TILE": {3: _INT8},
    "TRANSPOSE": {2: _INT8},
}


def version_of(node: Node, slots: Sequence[Slot]) -> int:
    """The lowest version that has every feature the node uses."""
    inputs, outputs = ([slots[i].type for i in side if i != ABSENT] for side in (node.inputs, node.outputs))
    return max((n for n, used in _SINCE[node.operator].items() if used(inputs, outputs)), default=1)
