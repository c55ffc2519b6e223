"""LiteRT's CompiledModel, called by the native runner on a phone or on this host."""

from harness.backends.litert.backend import LiteRtBackend

__all__ = ["LiteRtBackend"]
