"""The ways in which CTS runs each case."""

from enum import StrEnum


class Mode(StrEnum):
    SYNC = "sync"
    ASYNC = "async"
    BURST = "burst"
    FENCED = "fenced"
    CACHED = "cached"
    REUSED = "reused"
    DYNAMIC_OUTPUT_SHAPE = "dynamic-output-shape"
    DEVICE_MEMORY = "device-memory"
    QUANTIZATION_COUPLING = "quantization-coupling"
