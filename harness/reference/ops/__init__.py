"""The kernels, in a module per family. Each takes a decoded operation and the machine to compute on."""

import importlib
import importlib.util
import pkgutil
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from harness.ir import Tensor
from harness.ir.ops import signature_of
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


def kernel_of(operation: str) -> tuple[type[Signature], Kernel] | None:
    """One signature and kernel. It first tries the family that is named like the signature's, alone."""
    if operation not in _KERNELS and (signature := signature_of(operation)):
        family = f"{__name__}.{signature.__module__.rpartition('.')[2]}"
        if importlib.util.find_spec(family):
            importlib.import_module(family)
    return _KERNELS.get(operation) or kernels().get(operation)
