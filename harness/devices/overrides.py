"""A device's `tolerances`: bounds of its own for some operations, each with its reason."""

from harness.devices.options import Options
from harness.errors import suggest
from harness.ir.ops import signatures
from harness.ir.subject import TYPE_LABELS
from harness.judge.tolerance import Override

_BOUNDS = ("atol", "rtol", "bias")


def read_override(options: Options) -> Override:
    options.allow("operation", "type", *_BOUNDS, "reason")
    for key in ("operation", "reason"):
        if key not in options:
            raise options.error(None, f'{options.subject} needs its "{key}"')
    if not any(key in options for key in _BOUNDS):
        raise options.error(None, f"{options.subject} needs one of {', '.join(_BOUNDS)}")
    for key, known in (("operation", list(signatures())), ("type", list(TYPE_LABELS))):
        for name in options.texts(key):
            if name not in known:
                advice = suggest(name, known) or f"; there are {', '.join(known)}"
                raise options.error(key, f'unknown {key} "{name}"{advice}')
    atol, rtol, bias = (_bound(options, key) for key in _BOUNDS)
    return Override(
        options.text("operation"), options.text("reason"), options.texts("type"), atol, rtol, bias
    )


def _bound(options: Options, key: str) -> float | None:
    if key not in options:
        return None
    return options.number(key, 0) if options.text(key).strip("0.") else 0.0
