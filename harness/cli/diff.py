"""Show what changed from one run to another."""

import argparse
from collections import Counter
from pathlib import Path

from harness.errors import DeviceError


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_DIR")
    parser.add_argument("new", type=Path, metavar="NEW_DIR")


def execute(options: argparse.Namespace) -> int:
    from harness.judge.status import Status
    from harness.report.summary import printable
    from harness.results.changes import as_baseline, differences
    from harness.results.folder import RunFolder

    old, new = RunFolder(options.old), RunFolder(options.new)
    before, after = old.read_run().devices, new.read_run().devices
    lines = [
        f"{column}: {difference}"
        for column in before
        if column in after and (difference := before[column].difference_from(after[column]))
    ]
    expectations, results = as_baseline(old.read_results()), new.read_results()
    changes = differences(expectations, results)
    for each in changes:
        result = each.result
        cause = f" ({result.message})" if result.message and result.status is not Status.PASS else ""
        named = _named(result.case, result.device, result.mode)
        lines.append(f"{each.change}: {named}: {each.expected} -> {result.status}{cause}")
    seen = {expectations.find(*result.key) for result in results}
    missing = [entry for entry in expectations.entries if entry not in seen]
    lines += [f"missing: {_named(e.case, e.device, e.mode)}: {e.status} -> no result" for e in missing]

    counts = Counter(str(each.change) for each in changes) + Counter(missing=len(missing))
    verdict = ", ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "No change"
    unsettled = Counter(result.status for result in results if result.status in (Status.FLAKY, Status.LOST))
    lines.append(verdict + "".join(f"; {count:,} {status}" for status, count in unsettled.items()))
    print(printable("\n".join(lines)))
    return DeviceError.exit_code if unsettled[Status.LOST] else int(bool(counts))


def _named(case: str, device: str, mode: str) -> str:
    return f"{case} on {device}" + (f" in {mode} mode" if mode != "sync" else "")
