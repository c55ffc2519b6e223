"""NNAPI, called by the native runner on a phone or on this host."""

from harness.backends.nnapi.backend import NnapiBackend

__all__ = ["NnapiBackend"]
