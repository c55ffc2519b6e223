"""Ten times AOSP's specs on `reference`, beside those specs once."""

import shutil
from collections.abc import Iterator

from benchmarks.commands import cost_on_reference, median
from benchmarks.rows import Measured, Row, Settings, Skipped, at_most
from benchmarks.specs import SPECS

_COPIES = 10
_NAME, _PEER = "10 times AOSP's specs", "the specs once"


def measure(settings: Settings) -> Iterator[Row]:
    if not settings.aosp:
        yield Skipped(_NAME, "give --aosp a NeuralNetworks tree")
        return
    specs, corpus = settings.aosp / SPECS, settings.scratch / "corpus"
    for number in range(_COPIES):
        for spec in specs.rglob("*.mod.py"):
            # Cases are named after their file, so no two copies share a name.
            copy = corpus / str(number) / spec.parent.relative_to(specs) / f"copy{number}_{spec.name}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(spec, copy)
    flags = "-j", "2"
    once = median(
        [cost_on_reference(settings.scratch, corpus / "0", *flags) for _ in range(settings.repeats)]
    )
    whole = cost_on_reference(settings.scratch, corpus, *flags)
    note = f"{whole.cpu_seconds:.0f} s of CPU, against {once.cpu_seconds:.1f} s"
    yield Measured(f"{_NAME}, time", whole.seconds, once.seconds, "s", _PEER, at_most(11), note)
    yield Measured(f"{_NAME}, largest process", whole.peak_mib, once.peak_mib, "MiB", _PEER, at_most(1.5))
