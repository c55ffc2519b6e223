"""The kernels, in a module per family. Each takes a decoded operation and the machine to compute on."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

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
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _KERNELS
