"""Names each failure's likely causes from its own fits and from those of the device's other failures.

It depends only on the set of results, so neither their order nor sharding changes the answer.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from harness.judge.status import Status
from harness.results.folder import RunFolder
from harness.results.ordered import StoredResults
from harness.results.records import Fit, Result

CONVINCING_BITS = 10  # unrelated damage would match so well about once in a thousand times
_MOST_FAILURES = Fraction(3, 4)


class Diagnosis(NamedTuple):
    """The faults that fit a failure equally well, and what can be said of it without them."""

    fits: tuple[Fit, ...] = ()
    pattern: str = ""


class _Device:
    """What all of one device's failures say about each fault."""

    def __init__(self, failures: Sequence[Result], passes: Counter[tuple[str, ...]]) -> None:
        """`passes` counts those of each list of operations."""
        self.support: dict[str, Fraction] = defaultdict(Fraction)
        self._passes = passes
        self._failures = Counter(result.operations for result in failures)
        fitted = defaultdict(list)
        for result in failures:
            for fit in result.fits:
                self.support[fit.fault] += Fraction(1 + min(fit.bits, CONVINCING_BITS), len(result.fits))
                fitted[fit.fault].append((result, fit.bits))
        self.shown = {fault for fault, matches in fitted.items() if self._shows(fault, matches)}

    def _shows(self, fault: str, matches: Sequence[tuple[Result, int]]) -> bool:
        """Whether these matches of one fault are more than chance."""
        results, bits = [result for result, _ in matches], [score for _, score in matches]
        if max(bits) >= CONVINCING_BITS:
            return True
        # Slight matches add up, but only if they are the rule: among many failures, some match by chance.
        if "@" in fault:  # it is of one operation, and so need only be the rule there
            failures = sum(self._failures[operations] for operations in {r.operations for r in results})
            return len(results) >= _MOST_FAILURES * failures and sum(bits) >= 2 * CONVINCING_BITS
        if len(results) < 2 or len(results) < _MOST_FAILURES * self._failures.total():
            return False
        # An output of zeros fits many faults. Passes of the same operations rule out a dead device.
        passes = sum(self._passes[operations] for operations in {result.operations for result in results})
        return sum(bits) >= 2 * CONVINCING_BITS or passes >= len(results)

    def named(self, result: Result) -> Result:
        if not (result.fits or result.pattern):
            return result
        fits = [fit for fit in result.fits if fit.fault in self.shown]
        if not fits:
            return replace(result, diagnosis=(), evidence=result.pattern)
        fits.sort(key=lambda fit: -self.support[fit.fault])
        # Changes are many, and often tie. One that explains fewer failures is not worth a mention.
        most = self.support[fits[0].fault]
        best, *others = fits = [
            fit for fit in fits if "@" not in fit.fault or self.support[fit.fault] == most
        ]
        evidence = best.evidence
        if best.bits < CONVINCING_BITS:
            evidence += "; that could be chance, but this device's other failures show the same fault"
        elif others and self.support[best.fault] > self.support[others[0].fault]:
            evidence += "; the others fit as well, but explain fewer of this device's failures"
        return replace(result, diagnosis=tuple(fit.fault for fit in fits), evidence=evidence)


def ranked(results: Sequence[Result]) -> list[Result]:
    """The results, with `diagnosis` and `evidence` settled."""
    devices = _devices(results)
    return [devices[result.device].named(result) for result in results]


def rerank(folder: RunFolder) -> None:
    """Settles the diagnoses of a claimed run folder. Only its failures are kept in memory."""
    results = StoredResults(folder)
    devices = _devices(results)
    if any(devices[result.device].named(result) != result for result in results):
        folder.rewrite(devices[result.device].named(result) for result in results)


def _devices(results: Iterable[Result]) -> dict[str, _Device]:
    failures: dict[str, list[Result]] = defaultdict(list)
    passes: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for result in results:
        if result.fits or result.pattern:
            failures[result.device].append(result)
        passed = passes[result.device]
        if result.status is Status.PASS:
            passed[result.operations] += 1
    return {name: _Device(failures[name], passed) for name, passed in passes.items()}
