"""One signature per operation, in a module per family. A signature registers itself by its `name=`."""

from functools import cache
from typing import TYPE_CHECKING

from harness.imports import import_submodules
from harness.ir.nnapi.codes import OPERATION_CODES

if TYPE_CHECKING:
    from harness.ir.signature import Signature

SIGNATURES: dict[str, type["Signature"]] = {}


def is_operation(name: str) -> bool:
    """Whether it has a signature. Each of NNAPI's has, so most specs load without importing any."""
    return name in OPERATION_CODES or name in signatures()


@cache
def signatures() -> dict[str, type["Signature"]]:
    """Every signature, by its operation's name."""
    import_submodules(__name__)
    return SIGNATURES
