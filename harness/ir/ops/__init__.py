"""One signature per operation, in a module per family. A signature registers itself by its `name=`."""

import importlib
import pkgutil
from functools import cache
from pathlib import Path

from harness.ir.signature import SIGNATURES, Signature


@cache
def signatures() -> dict[str, type[Signature]]:
    """Every signature, by its operation's name."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return SIGNATURES


def signature_of(operation: str) -> type[Signature] | None:
    """One signature. Most runs need few, so this imports only the family whose source gives that name."""
    if operation not in SIGNATURES:
        binding = f'name="{operation}")'.encode(errors="replace")
        for source in Path(__file__).parent.glob("[!_]*.py"):
            if binding in source.read_bytes():
                importlib.import_module(f"{__name__}.{source.stem}")
    return SIGNATURES.get(operation) or signatures().get(operation)
