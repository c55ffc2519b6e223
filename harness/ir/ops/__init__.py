"""One signature per operation, in a module per family. A signature registers itself by its `name=`."""

import importlib
import pkgutil
from functools import cache

from harness.ir.signature import SIGNATURES, Signature


@cache
def signatures() -> dict[str, type[Signature]]:
    """Every signature, by its operation's name."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return SIGNATURES
