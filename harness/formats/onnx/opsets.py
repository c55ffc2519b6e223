"""The lowest opset that serves a graph, from ONNX's own schemas."""

from functools import cache
from typing import Any

from harness.formats.onnx.model import Body, Node, NotInOnnx
from harness.ir import Tensor

#: The first opset that ONNX Runtime's quantiser supports in full. Older ones also lack Clip, Pad and Resize
#: in their present forms.
OLDEST = 11

_RENAMED = {"float32": "float"}

_Types = tuple[str | None, ...]


def lowest_opset(body: Body) -> int:
    """Raises `NotInOnnx` if no opset has some operator for its types."""
    return max((max(node.since, _first_opset(*_form(node))) for node in body.all_nodes()), default=OLDEST)


@cache
def input_position(operator: str, opset: int, parameter: str) -> int | None:
    """Where an operator takes a parameter among its inputs. None if it takes it as an attribute."""
    names = [formal.name for formal in _schema(operator, opset).inputs]
    return names.index(parameter) if parameter in names else None


def infers_shapes(operator: str, opset: int) -> bool:
    """Whether a runtime can work out the shapes of an operator's results from its schema alone.

    A runtime's schemas can be older than ours, and those of functions were the last to learn shapes.
    """
    schema = _schema(operator, opset)
    is_function = schema.has_function or schema.has_context_dependent_function
    return bool(schema.has_type_and_shape_inference_function and not is_function)


def _form(node: Node) -> tuple[str, _Types, _Types, tuple[str, ...]]:
    inputs, outputs = (tuple(map(_storage, side)) for side in (node.inputs, node.outputs))
    return node.operator, inputs, outputs, tuple(node.parameters)


def _storage(x: Tensor | None) -> str | None:
    return None if x is None else x.kind.element.storage


@cache
def _first_opset(operator: str, inputs: _Types, outputs: _Types, parameters: tuple[str, ...]) -> int:
    from onnx import defs

    for opset in range(OLDEST, defs.onnx_opset_version() + 1):
        schema = _schema(operator, opset)
        if schema is None or not (_admits(schema.inputs, inputs) and _admits(schema.outputs, outputs)):
            continue
        if {*schema.attributes, *(formal.name for formal in schema.inputs)}.issuperset(parameters):
            return opset
    types = " and ".join(dict.fromkeys(filter(None, inputs + outputs)))
    raise NotInOnnx(f"ONNX has no {operator} for {types}")


@cache
def _schema(operator: str, opset: int) -> Any:
    from onnx import defs

    try:
        return defs.get_schema(operator, opset)
    except defs.SchemaError:
        return None


def _admits(formals: Any, types: _Types) -> bool:
    for position, name in enumerate(types):
        formal = formals[min(position, len(formals) - 1)]  # the last may be variadic
        if name is None:
            if formal.option.name != "Optional":
                return False
        elif f"tensor({_RENAMED.get(name, name)})" not in formal.types:
            return False
    return True
