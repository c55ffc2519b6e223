"""A hardware-in-the-loop conformance harness for on-device NPUs."""

__version__ = "0.1.0"
