"""Baseline files, and making one from a run. `docs/formats.md` defines the format."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness import limits
from harness.errors import InputError, newer_format, suggest
from harness.files import read_text
from harness.ir.modes import Mode
from harness.judge.baseline import Baseline, Entry
from harness.judge.status import Status
from harness.results.records import Result

FORMAT_VERSION = 1

_HEADING = re.compile(r"#\s*npu-harness baseline, format (\d{1,9})")
_LEGEND = "# CASE DEVICE STATUS [mode=MODE] [spec=SPEC] [# REASON]. A case that is not listed must pass."
_WORD = r'"(?:[^"\\]|\\.)*"|[^\s"]+'
_LINE = re.compile(rf"({_WORD})\s+({_WORD})\s+(\S+)((?:\s+(?:mode|spec)=(?:{_WORD}))*)(?:\s+#\s*(.*))?")


def read_baseline(path: Path) -> Baseline:
    """Raises `InputError`."""
    lines = [line.strip() for line in read_text(path, limits.BASELINE_BYTES).split("\n")]
    heading = _HEADING.fullmatch(next(filter(None, lines), ""))
    if not heading:
        raise InputError(
            f'{path}:1: a baseline starts with "# npu-harness baseline, format {FORMAT_VERSION}"'
        )
    if int(heading[1]) > FORMAT_VERSION:
        raise InputError(f"{path}: {newer_format(int(heading[1]), FORMAT_VERSION)}")
    entries: dict[tuple[str, ...], Entry] = {}
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            try:
                entry = _parse(line)
            except ValueError as error:
                raise InputError(f"{path}:{number}: {error}") from None
            if entries.setdefault((entry.case, entry.device, entry.mode, entry.spec), entry) != entry:
                raise InputError(f'{path}:{number}: "{entry.case}" on {entry.device} is listed twice')
    comments = (line for line in lines if line.startswith("#") and line not in (heading[0], _LEGEND))
    return Baseline(entries.values(), comments)


def baseline_text(baseline: Baseline) -> str:
    heading = f"# npu-harness baseline, format {FORMAT_VERSION}"
    return "\n".join([heading, _LEGEND, *baseline.comments, *map(_line, baseline.entries)]) + "\n"


def updated(old: Baseline, results: Sequence[Result]) -> Baseline:
    """Expects what the results show. Reasons stay, and so do entries that the results say nothing about."""
    uses = Counter((result.case, result.device, result.mode) for result in results)
    kept, fresh = set(old.entries), []
    for result in results:
        if result.status is Status.LOST:
            continue
        before = old.find(*result.key)
        kept.discard(before)
        status = result.status
        # One steady night does not show that a flake is cured.
        if before and before.status is Status.FLAKY and (status is Status.PASS or status.is_failure):
            status = Status.FLAKY
        if status is not Status.PASS:
            shared = uses[result.case, result.device, result.mode] > 1 or (before and before.spec)
            spec, reason = result.spec if shared else "", before.reason if before else ""
            fresh.append(Entry(result.case, result.device, result.mode, spec, status, reason))
    return Baseline([*kept, *fresh], old.comments)


def _parse(line: str) -> Entry:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError(
            "expected CASE DEVICE STATUS; put a name with spaces in double quotes, and a reason after #"
        )
    case, device, status, qualifiers, reason = match.groups("")
    given = {key: _unquote(word) for key, word in re.findall(rf"(mode|spec)=({_WORD})", qualifiers)}
    mode = given.get("mode", Mode.SYNC)
    for noun, word, options in (("status", status.lower(), list(Status)), ("mode", mode, list(Mode))):
        if word not in options:
            raise ValueError(
                f'unknown {noun} "{word}"{suggest(word, options) or "; there are " + ", ".join(options)}'
            )
    return Entry(
        _unquote(case), _unquote(device), mode, given.get("spec", ""), Status(status.lower()), reason
    )


def _line(entry: Entry) -> str:
    words = [_quote(entry.case), _quote(entry.device), entry.status]
    words += [f"mode={entry.mode}"] * (entry.mode != Mode.SYNC) + [f"spec={_quote(entry.spec)}"] * bool(
        entry.spec
    )
    return " ".join(words) + (f"  # {entry.reason}" if entry.reason else "")


def _quote(name: str) -> str:
    if name.isprintable() and re.fullmatch(r'[^\s"#][^\s"]*', name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _unquote(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word
