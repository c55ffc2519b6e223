"""Baseline files, and making one from a run. `docs/formats.md` defines the format."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from harness import limits
from harness.errors import InputError, newer_format, suggest
from harness.files import read_text
from harness.ir.modes import Mode
from harness.judge.baseline import Baseline, Covered, Entry
from harness.judge.status import Status
from harness.results.records import Result, Run
from harness.results.scope import Coverage, applied, covered

FORMAT_VERSION = 1

_HEADING = re.compile(r"#\s*npu-harness baseline, format (\d{1,9})")
_LEGEND = "# CASE DEVICE STATUS [mode=MODE] [spec=SPEC] [# REASON]. A case that is not listed must pass."
_WORD = r'"(?:[^"\\]|\\.)*"|[^\s"]+'
_LINE = re.compile(rf"({_WORD})\s+({_WORD})\s+(\S+)((?:\s+(?:mode|spec)=(?:{_WORD}))*)(?:\s+#\s*(.*))?")
# To a release that does not know these lines, they are comments.
_DEVICE_PREFIX = "#: device "
_DEVICE_LINE = re.compile(rf"{_DEVICE_PREFIX}\s*({_WORD})((?:\s+(?:kind|tolerance|paths)=(?:{_WORD}))*)")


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
    devices: dict[str, Covered] = {}
    comments = []
    for number, line in enumerate(lines, 1):
        try:
            if line.startswith(_DEVICE_PREFIX):
                devices.update([_parse_device(line)])
            elif line.startswith("#"):
                comments.append(line)
            elif line:
                entry = _parse(line)
                if entries.setdefault((entry.case, entry.device, entry.mode, entry.spec), entry) != entry:
                    raise ValueError(f'"{entry.case}" on {entry.device} is listed twice')
        except ValueError as error:
            raise InputError(f"{path}:{number}: {error}") from None
    return Baseline(
        entries.values(), (line for line in comments if line not in (heading[0], _LEGEND)), devices
    )


def baseline_text(baseline: Baseline) -> str:
    heading = f"# npu-harness baseline, format {FORMAT_VERSION}"
    devices = (_device_line(name, baseline.devices[name]) for name in sorted(baseline.devices))
    return "\n".join([heading, _LEGEND, *baseline.comments, *devices, *map(_line, baseline.entries)]) + "\n"


def updated(old: Baseline, run: Run, results: Sequence[Result]) -> Baseline:
    """Expects what the results show. Reasons stay, and so do entries that the results say nothing about."""
    applied(old, run)
    # A column keeps the name that it has here, unless two now stand for it, as during an upgrade.
    claims = Counter(map(old.name_of, run.devices))
    names = {column: old.name_of(column) for column in run.devices if claims[old.name_of(column)] == 1}
    uses = Counter((result.case, result.device, result.mode) for result in results)
    # A run of some cases cannot tell whether another spec gives the same name.
    coverage = Coverage.of(run, results)
    may_share = len(run.sources) > 1 and (
        not run.is_unfiltered or run.exit_code not in (0, 1) or any(coverage.missing())
    )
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
            shared = uses[result.case, result.device, result.mode] > 1 or (
                before.spec if before else may_share
            )
            spec, reason = result.spec if shared else "", before.reason if before else ""
            device = names.get(result.device, result.device)
            fresh.append(Entry(result.case, device, result.mode, spec, status, reason))
    devices = dict(old.devices)
    for column in run.devices:
        name, now = names.get(column, column), covered(run, column)
        has_others = any(entry.device == name for entry in kept)
        if has_others and (name not in devices or devices[name].paths != now.paths):
            now = replace(now, paths="")
        devices[name] = now
    return Baseline([*kept, *fresh], old.comments, devices)


def _parse_device(line: str) -> tuple[str, Covered]:
    if not (match := _DEVICE_LINE.fullmatch(line)):
        raise ValueError(f"expected {_DEVICE_PREFIX}NAME [kind=KIND] [tolerance=TOLERANCE] [paths=PATHS]")
    name = _unquote(match[1])
    return name, Covered(**{"kind": name, **_qualifiers(match[2])})


def _device_line(name: str, device: Covered) -> str:
    facts = asdict(replace(device, kind="") if device.kind == name else device)
    return " ".join([_DEVICE_PREFIX + _quote(name), *(f"{k}={_quote(v)}" for k, v in facts.items() if v)])


def _qualifiers(text: str) -> dict[str, str]:
    return {key: _unquote(word) for key, word in re.findall(rf"(\w+)=({_WORD})", text)}


def _parse(line: str) -> Entry:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError(
            "expected CASE DEVICE STATUS; put a name with spaces in double quotes, and a reason after #"
        )
    case, device, status, qualifiers, reason = match.groups("")
    given = _qualifiers(qualifiers)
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
    if entry.mode != Mode.SYNC:
        words.append(f"mode={entry.mode}")
    if entry.spec:
        words.append(f"spec={_quote(entry.spec)}")
    return " ".join(words) + (f"  # {entry.reason}" if entry.reason else "")


def _quote(name: str) -> str:
    if name.isprintable() and re.fullmatch(r'[^\s"#][^\s"]*', name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _unquote(word: str) -> str:
    return str(json.loads(word)) if word.startswith('"') else word
