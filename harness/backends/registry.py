"""Finds the backend that an entry of `devices.yaml` names."""

import pkgutil

from harness.backends.base import Backend
from harness.devices.config import DeviceEntry
from harness.errors import suggest

ENTRY_POINT_GROUP = "harness.backends"

_BUILT_IN = {
    "reference": "harness.backends.reference:ReferenceBackend",
    "tflite": "harness.backends.tflite:backend_for",
    "nnapi": "harness.backends.nnapi:NnapiBackend",
    "onnxruntime": "harness.backends.onnxruntime:backend_for",
    "command": "harness.backends.command:CommandBackend",
    "tosa": "harness.backends.tosa:TosaBackend",
    "litert": "harness.backends.litert:LiteRtBackend",
}
# Functions that tell from a backend's own keys whether it computes float32 in float16.
_IMPLIES_RELAXED = {"tflite": "harness.backends.tflite.delegates:loses_precision"}


def is_relaxed(entry: DeviceEntry) -> bool:
    """The entry's `relaxed`, or without that key, what its backend's keys imply."""
    implies = _IMPLIES_RELAXED.get(entry.options.text("backend"))
    if implies and "relaxed" not in entry.options:
        return bool(pkgutil.resolve_name(implies)(entry.options))
    return entry.relaxed


def create_backend(entry: DeviceEntry) -> Backend:
    """The entry's backend, not yet open. Raises `ConfigError`."""
    name = entry.backend
    known = _BUILT_IN if name in _BUILT_IN else _from_other_packages() | _BUILT_IN
    if name not in known:
        advice = suggest(name, known) or f"; there are {', '.join(sorted(known))}"
        raise entry.options.error("backend", f'unknown backend "{name}" in device "{entry.name}"{advice}')
    try:
        factory = pkgutil.resolve_name(known[name])
    except Exception as error:
        raise entry.options.error(
            "backend", f'backend "{name}" is installed but fails to load: {error}'
        ) from None
    backend: Backend = factory(entry)
    return backend


def _from_other_packages() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
