"""Which known fault or changed attribute explains a failure. `docs/concepts.md` describes the method."""

from harness.diagnosis.diagnoser import Diagnoser
from harness.diagnosis.ranking import ranked, rerank

__all__ = ["Diagnoser", "ranked", "rerank"]
