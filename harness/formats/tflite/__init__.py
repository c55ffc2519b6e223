"""Writes `.tflite` files: `lower` turns graphs into a model, and `serialize` a model into bytes."""

from harness.formats.tflite.builder import Inexpressible, NotInTFLite
from harness.formats.tflite.flatbuffer import serialize
from harness.formats.tflite.writer import Lowered, lower

__all__ = ["Inexpressible", "Lowered", "NotInTFLite", "lower", "serialize"]
