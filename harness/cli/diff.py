"""Show what changed from one run to another."""

import argparse
from collections import Counter
from pathlib import Path

from harness.cli import run


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_DIR")
    parser.add_argument("new", type=Path, metavar="NEW_DIR")


def execute(options: argparse.Namespace) -> int:
    from harness.judge.status import Status
    from harness.report.summary import printable
    from harness.results.changes import changes
    from harness.results.folder import RunFolder

    old, new = RunFolder(options.old), RunFolder(options.new)
    found = changes(run.read(old), old.read_results(), run.read(new), new.read_results())
    lines = list(found.notes)
    for change, was, result in found.differences:
        cause = f" ({result.message})" if result.message and result.status is not Status.PASS else ""
        named = _named(result.case, result.device, result.mode)
        lines.append(f"{change}: {named}: {was} -> {result.status}{cause}")
    lines += [f"missing: {_named(e.case, e.device, e.mode)}: {e.status} -> no result" for e in found.missing]

    counts = Counter(str(change) for change, _, _ in found.differences) + Counter(missing=len(found.missing))
    verdict = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    verdict = verdict or (
        "The same statuses, but see above" if found.exit_code and found.notes else "No change"
    )
    lines.append(verdict + "".join(f"; {count:,} {status}" for status, count in found.unsettled.items()))
    print(printable("\n".join(lines)))
    return found.exit_code


def _named(case: str, device: str, mode: str) -> str:
    return f"{case} on {device}" + (f" in {mode} mode" if mode != "sync" else "")
