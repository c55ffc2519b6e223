"""`lower` turns graphs into a `.tflite` model, and `serialize` that into bytes. `reader` goes back."""

from harness.formats.tflite.builder import Inexpressible, NotInTFLite
from harness.formats.tflite.flatbuffer import serialize
from harness.formats.tflite.writer import Lowered, lower

__all__ = ["Inexpressible", "Lowered", "NotInTFLite", "lower", "serialize"]
