"""The kernels, in a module per family. Each takes a decoded operation and the machine to compute on."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from harness.imports import import_submodules
from harness.ir import Tensor
from harness.ir.signature import Signature

Kernel = Callable[[Any, Any], Tensor | Sequence[Tensor]]
K = TypeVar("K", bound=Kernel)

_KERNELS: dict[str, tuple[type[Signature], Kernel]] = {}


def kernel(*signatures: type[Signature]) -> Callable[[K], K]:
    """Makes a function the kernel of these operations."""

    def register(function: K) -> K:
        _KERNELS.update({signature.name: (signature, function) for signature in signatures})
        return function

    return register


@cache
def kernels() -> dict[str, tuple[type[Signature], Kernel]]:
    """Every operation's signature and kernel, by its name."""
    import_submodules(__name__)
    return _KERNELS
