"""Operations that no recipe can express, each drawn as a whole case. They keep to NNAPI's forms.

Their inputs depend on each other, or they call other graphs, so they take no part in a chain.
"""

from harness.generator.families import (
    control_flow,
    detection,
    lstm,
    quantized_lstm,
    regions,
    rnn,
    sparse,
    tables,
    values,
)
from harness.generator.families.registry import FAMILIES

__all__ = [
    "FAMILIES",
    "control_flow",
    "detection",
    "lstm",
    "quantized_lstm",
    "regions",
    "rnn",
    "sparse",
    "tables",
    "values",
]
