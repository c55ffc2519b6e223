"""Measures the rule for whole models: its false alarms on correct devices, and the faults that it catches.

python scripts/model_rule.py MODEL... [--seeds N] [--device NAME]... [--config FILE]
"""

import argparse
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from fault_coverage import outcome

from harness import api
from harness.faults import KINDS, Fault
from harness.ir import Case
from harness.models.cases import model_cases
from harness.models.options import ModelOptions
from harness.reference import Rounding


def passes(faults: Sequence[Fault], rounding: Rounding, case: Case) -> bool:
    return api.judge(case, outcome(case, faults, rounding)).status is api.Status.PASS


def faults_in(layers: Sequence[Case]) -> Iterator[Fault]:
    """Each fault in each one kind of operation, if it puts some layer out of tolerance."""
    for name, kind in KINDS.items():
        for operation in sorted({op.type for case in layers for op in case.graphs[0].operations}):
            own = (case for case in layers if any(op.type == operation for op in case.graphs[0].operations))
            fault = Fault(name, operation)
            if operation in kind.operations and not all(map(partial(passes, [fault], Rounding.DOUBLE), own)):
                yield fault


def on_device(device: api.Device, case: Case) -> bool | None:
    status = device.check(case).status
    return None if status in (api.Status.UNSUPPORTED, api.Status.FALLBACK) else status is api.Status.PASS


def measure(path: Path, seeds: int, correct: dict[str, Callable[[Case], bool | None]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for seed in range(seeds):
        *layers, whole = model_cases(path, ModelOptions(seed=seed), lambda: None)
        for name, check in correct.items():
            passed = check(whole)
            counts.update({"correct runs": passed is not None, "false alarms": passed is False})
            if passed is False:
                print(f"{path.name}, seed {seed}: a false alarm on {name}")
        for fault in () if seed else faults_in(layers):
            missed = passes([fault], Rounding.DOUBLE, whole)
            counts.update({"faults": 1, "caught": not missed})
            if missed:
                print(f"{path.name}: it misses {fault}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--device", action="append", default=[], help="a device that is known to be correct")
    parser.add_argument("--config", type=Path)
    options = parser.parse_args()
    correct: dict[str, Callable[[Case], bool | None]] = {
        f"{rounding} rounding": partial(passes, [], rounding)
        for rounding in (Rounding.SINGLE, Rounding.IDEAL)
    }
    with contextlib.ExitStack() as stack:
        for name in options.device:
            correct[name] = partial(on_device, stack.enter_context(api.open_device(name, options.config)))
        for path in options.models:
            counts = measure(path, options.seeds, correct)
            print(
                f"{path.name}: {', '.join(f'{count:,} {what}' for what, count in counts.items())}", flush=True
            )


if __name__ == "__main__":
    main()
