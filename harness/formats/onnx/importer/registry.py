"""Which function imports each operator."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from harness.formats.onnx.importer.context import ImportContext, Results
from harness.imports import import_submodules

if TYPE_CHECKING:
    from onnx import NodeProto

F = TypeVar("F", bound=Callable[[ImportContext], Results])
N = TypeVar("N", bound=Callable[[str, ImportContext], Results])


class Importer(NamedTuple):
    function: Callable[[ImportContext], Results]
    parameters: Sequence[int]  # the inputs that must be constants
    quantized: bool  # whether it may be given the quantised operands of a QDQ group


_IMPORTERS: dict[str, Importer] = {}


def imports(*operators: str, parameters: Sequence[int] = (), quantized: bool = False) -> Callable[[F], F]:
    """Makes a function the importer of these operators. It returns a value for each of their outputs."""

    def register(function: F) -> F:
        _IMPORTERS.update(dict.fromkeys(operators, Importer(function, parameters, quantized)))
        return function

    return register


def imports_as(
    operations: Mapping[str, str], parameters: Sequence[int] = (), quantized: bool = False
) -> Callable[[N], N]:
    """The same for a function that first takes our name for the operator."""

    def register(function: N) -> N:
        for operator, operation in operations.items():
            _IMPORTERS[operator] = Importer(partial(function, operation), parameters, quantized)
        return function

    return register


@cache
def importers() -> Mapping[str, Importer]:
    import_submodules(__package__)
    return _IMPORTERS


def is_standard(node: "NodeProto") -> bool:
    return node.domain in ("", "ai.onnx")


def importer_of(node: "NodeProto") -> Importer | None:
    """An operator of another domain is registered as `DOMAIN.OPERATOR`."""
    return importers().get(node.op_type if is_standard(node) else f"{node.domain}.{node.op_type}")
