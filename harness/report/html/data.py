"""What the page's script draws from. `source/model.js` reads it."""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec

from harness.judge.status import Phase, Severity, Status
from harness.report.findings import FindingGroup, diagnosis_of, precision_of
from harness.report.history import Night, build_of
from harness.report.html.findings import findings_data
from harness.report.html.models import models_data
from harness.report.html.support import support_data
from harness.report.summary import Summary
from harness.report.tally import Mark, caveat_of, chain_of, row_of
from harness.report.text import percent, printable, shortened
from harness.results.folder import RunFolder
from harness.results.records import Result

Json = dict[str, object]
Encode = Callable[[object], bytes]
T = TypeVar("T", bound=Hashable)

_FINDINGS_KEPT = 1000
_EXHIBITS_KEPT = 1000
_MISSES_ALLOWED = 20  # artifacts that were made and did not fit, before the rest are not tried
_TEXT_LENGTH = 2000
_SLACK_BYTES = 1000
# The names that the spec language gives its variations. A type is a level of its own.
_VARIATION = re.compile(
    r"(?<=_)(?:nchw|relu[16]?|(?:dim\d_)?axis\d(?:_neg)?|all_[a-z]+_as_(?:inputs|internal))(?=_|$)"
)


class _Pool(dict[T, int]):
    """Numbers each distinct value, so that the page holds it once."""

    def __missing__(self, value: T) -> int:
        self[value] = len(self)
        return len(self) - 1


class _Listed:
    """A list that is encoded as it grows. As objects, a large run's rows take ten times the room."""

    def __init__(self, encode: Encode) -> None:
        self._encode, self._text, self._length = encode, bytearray(b"["), 0

    def add(self, value: object) -> int:
        """Returns its position."""
        self._text += (b"," if self._length else b"") + self._encode(value)
        self._length += 1
        return self._length - 1

    def closed(self) -> msgspec.Raw:
        self._text += b"]"
        return msgspec.Raw(self._text)


class _Names(dict[str, int]):
    """As `_Pool`, but numbered by their places in a list that several share."""

    def __init__(self, listed: _Listed) -> None:
        self._listed = listed

    def __missing__(self, name: str) -> int:
        self[name] = self._listed.add(printable(name))
        return self[name]


def page_data(summary: Summary, folder: RunFolder, room: int, encode: Encode) -> Json:
    """Takes at most `room` bytes, unless the statuses alone take more."""
    findings = summary.findings[:_FINDINGS_KEPT]
    data, places = _grid(summary, findings, encode)
    data |= {
        "marks": [
            {"name": mark.name.lower(), "sign": mark.sign, "words": summary.words(mark)} for mark in Mark
        ],
        "statuses": [status for status, _ in summary.overall.counts],
        "hasBaseline": summary.has_baseline,
        "devices": [_device(summary, device) for device in summary.totals],
        "findings": [_finding(finding, places[id(finding.example)], summary) for finding in findings],
        "findingsLeftOut": len(summary.findings) - len(findings),
        "nights": [_night(night, summary) for night in reversed(summary.history.nights)],
        "times": _times(summary),
    }
    data |= support_data(summary) | models_data(summary, room // 5)
    data |= findings_data(findings, places, summary, room // 20)
    room -= sum(map(len, json_parts(data, encode))) + _SLACK_BYTES
    wanted = [
        *_in_turn(f for f in findings if not f.is_reason),
        *_in_turn(f for f in findings if f.is_reason),
    ]
    artifacts = _artifacts(wanted, places, summary, folder, room // 2, encode)
    room -= len(encode(artifacts))
    return data | artifacts | _notes(wanted, places, summary, room, encode)


def json_parts(data: Json, encode: Encode) -> Iterator[bytes | memoryview]:
    """The JSON of `data`, with no copy of what is encoded already."""
    for position, (key, value) in enumerate(data.items()):
        yield (b"," if position else b"{") + encode(key) + b":"
        yield memoryview(value) if isinstance(value, msgspec.Raw) else encode(value)
    yield b"}"


def _grid(summary: Summary, findings: Sequence[FindingGroup], encode: Encode) -> tuple[Json, dict[int, int]]:
    """A row for each case and mode, and a cell for each device. Also gives, by id, each finding's cells."""
    finding_of = {id(result): number for number, each in enumerate(findings) for result in each.results}
    columns = {device: number for number, device in enumerate(summary.totals)}
    marks = {mark: number for number, mark in enumerate(Mark)}
    outcomes = _Pool[tuple[Status, int, int, str, Phase | None, Severity | None] | None]({None: 0})
    rows, names = _Listed(encode), _Listed(encode)
    common = _Names(names)
    cells: list[int] = []
    places = {}
    pairs = zip(summary.results, summary.standings, strict=True)
    for spec, of_spec in itertools.groupby(pairs, lambda pair: pair[0].spec):
        own = _Names(names)
        starts: dict[tuple[str, ...], int] = {}
        for result, standing in of_spec:
            key = result.case, result.mode, row_of(result), result.type
            if key not in starts:
                starts[key] = len(cells)
                cells += [0] * len(columns)
                rows.add([own[spec], own[key[0]], *(common[text] for text in (*key[1:], _variation(result)))])
            place = starts[key] + columns[result.device]
            finding, caveat = finding_of.get(id(result), -1), printable(caveat_of(result))
            mark = marks[standing.mark]
            cells[place] = outcomes[result.status, mark, finding, caveat, result.rejected_at, result.severity]
            if finding >= 0:
                places[id(result)] = place
    return {
        "rows": rows.closed(),
        "cells": cells,
        "outcomes": list(outcomes),
        "names": names.closed(),
    }, places


def _variation(result: Result) -> str:
    if (chain := chain_of(result)) != row_of(result):
        return chain
    stem = result.spec.rpartition("/")[2].partition(".")[0]
    return ", ".join(_VARIATION.findall(result.case.removeprefix(stem))).replace("_", " ") or "plain"


def _text(text: str) -> str:
    return printable(shortened(text, _TEXT_LENGTH))


def _device(summary: Summary, device: str) -> Json:
    identity = summary.run.devices.get(device)
    return {
        "name": printable(device),
        "labels": summary.labels(device),
        "build": _text(build_of(identity)) if identity else "",
        "overrides": list(map(_text, summary.run.overrides.get(device, ()))),
    }


def _finding(finding: FindingGroup, place: int, summary: Summary) -> Json:
    texts = {
        "subject": finding.subject,
        "message": shortened(finding.example.message, 400),
        "diagnosis": shortened(diagnosis_of(finding.example), 400),
        "baseline": finding.against_baseline,
    }
    return {name: _text(text) for name, text in texts.items()} | {
        "example": place,
        "isReason": finding.is_reason,
    }


def _night(night: Night, summary: Summary) -> Json:
    def figures(device: str) -> Json | None:
        tally, identity = night.totals.get(device), night.run.devices.get(device)
        if tally is None or not tally.offered:
            return None
        return {
            "rate": tally.right / tally.offered,
            "passed": percent(tally.right, tally.offered),
            "coverage": tally.coverage,
            "correctness": tally.correctness,
            "failures": sum(count for status, count in tally.counts if status.is_failure),
            "build": _text(build_of(identity)) if identity else "",
        }

    label = _text(_label(night, summary.history.nights))
    return {"name": _text(night.name), "label": label, "devices": list(map(figures, summary.totals))}


def _label(night: Night, nights: Sequence[Night]) -> str:
    """Its day, and as much of its time as tells all the runs apart."""
    for length in map(len, ("2000-01-01", "2000-01-01T00:00", "2000-01-01T00:00:00")):
        if len({each.run.started[:length] for each in nights}) == len(nights):
            return night.run.started[:length].replace("T", " ")
    return f"{night.run.started[:10]} {night.name}"


def _times(summary: Summary) -> Json:
    """For each phase and operation, each device's median and longest time."""
    measured: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for result in summary.results:
        for phase, time in (("compile", result.compile_ms), ("execute", result.execute_ms)):
            if time is not None:
                measured[phase, row_of(result), result.device].append(time)

    def figures(times: list[float]) -> tuple[float, float, int] | None:
        return (round(statistics.median(times), 3), max(times), len(times)) if times else None

    return {
        phase: [
            (printable(operation), row)
            for operation in summary.matrix
            if any(row := [figures(measured[phase, operation, device]) for device in summary.totals])
        ]
        for phase in ("execute", "compile")
    }


def _in_turn(findings: Iterable[FindingGroup]) -> Iterator[Result]:
    """One result of each finding, then another of each, so that no finding takes all the room."""
    ranked = []
    for finding in findings:
        seen: Counter[str] = Counter()
        turns = []
        for result in finding.results:
            turns.append((seen[result.device], result))
            seen[result.device] += 1
        ranked += list(enumerate(result for _, result in sorted(turns, key=lambda turn: turn[0])))
    return (result for _, result in sorted(ranked, key=lambda turn: turn[0]))


def _artifacts(
    wanted: Sequence[Result],
    places: dict[int, int],
    summary: Summary,
    folder: RunFolder,
    room: int,
    encode: Encode,
) -> Json:
    """The graphs, tensors and logs of as many failures as fit."""
    kept: dict[int, object] = {}
    misses = 0
    for result in itertools.islice((result for result in wanted if result.artifacts), _EXHIBITS_KEPT):
        from harness.report.html.artifacts import artifact  # which a run with no failure need not load

        overrides = summary.run.overrides.get(result.device, ())
        found = artifact(folder.artifacts_of(result), summary.run.tolerance, overrides)
        if (size := len(encode(found)) + 12) <= room:
            kept[places[id(result)]] = found
            room -= size
        elif (misses := misses + 1) > _MISSES_ALLOWED:
            break
    return {"artifacts": kept}


def _notes(
    wanted: Sequence[Result], places: dict[int, int], summary: Summary, room: int, encode: Encode
) -> Json:
    """The words of as many results as fit: message, diagnosis, history, command, folder, condition, bits."""
    texts, notes = _Pool[str]({"": 0}), {}
    for result in wanted:
        case = printable(result.case)
        # With the case's name as a NUL, which no printable text holds, many commands are one text.
        paths = (printable(text) for text in (result.repeat, result.artifacts))
        words = [
            *map(_text, (result.message, diagnosis_of(result), summary.history.since([result]))),
            *(text.replace(case, "\0") if len(case) > 6 else text for text in paths),
            *map(_text, (result.condition, precision_of(result))),
        ]
        size = sum(len(encode(text)) + 1 for text in words if text not in texts) + 13
        size += sum(len(str(texts.get(text, len(texts) + len(words)))) + 1 for text in words)
        if size <= room:
            notes[places[id(result)]] = [texts[text] for text in words]
            room -= size
    everything = sum(len(finding.results) for finding in summary.findings)
    failures = sum(bool(result.artifacts) for each in summary.findings for result in each.results)
    return {"texts": list(texts), "notes": notes, "notesLeftOut": everything - len(notes), "kept": failures}
