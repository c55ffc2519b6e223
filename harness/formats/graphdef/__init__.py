"""Reads TensorFlow GraphDefs, as text or binary, without TensorFlow. `docs/conversion.md` describes it."""

from harness.formats.graphdef.importer import read_network

__all__ = ["read_network"]
