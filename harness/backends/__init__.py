"""The Backend protocol, and the backends that come with the harness."""

from harness.backends.base import Backend, Ending, Outcome, Target
from harness.backends.exporting import export_model
from harness.formats.registry import ExportedModel, Unwritable
from harness.results.records import Identity

__all__ = [
    "Backend",
    "Ending",
    "ExportedModel",
    "Identity",
    "Outcome",
    "Target",
    "Unwritable",
    "export_model",
]
