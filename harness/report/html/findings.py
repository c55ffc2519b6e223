"""What `source/findings.js` needs to describe any part of a finding, and each finding's bug reports."""

from collections import defaultdict
from collections.abc import Sequence

from harness.report.bug_report import SEVERITIES, bug_report, is_reportable
from harness.report.findings import FindingGroup, cause_text, stated_condition, uncounted
from harness.report.history import Onset
from harness.report.summary import Summary
from harness.report.text import printable, shortened
from harness.results.records import Result

Json = dict[str, object]

_TEXT_LENGTH = 2000


def findings_data(
    findings: Sequence[FindingGroup], places: dict[int, int], summary: Summary, room: int
) -> Json:
    """`places` gives each result's cell, by its id. The bug reports take about `room` bytes at most."""
    faults = {r.diagnosis[0] for finding in findings for r in finding.results if r.diagnosis}
    return {
        "facets": [_facets(finding, places, summary) for finding in findings],
        "causes": {printable(name): printable(cause_text(name)) for name in sorted(faults)},
        "severities": SEVERITIES,
        "bugReports": _bug_reports(findings, summary, room),
    }


def _facets(finding: FindingGroup, places: dict[int, int], summary: Summary) -> list[Json]:
    """Results on one device that share a condition, a cause and an onset. Its largest lists no cells."""
    history = summary.history
    alike: dict[tuple[str, tuple[str, str], str, Onset | None], list[Result]] = defaultdict(list)
    for result in () if finding.is_reason else finding.results:
        fault = result.diagnosis[0] if result.diagnosis else ""
        alike[result.device, stated_condition(result), fault, history.onsets.get(result.key)].append(result)
    facets, seen = list[Json](), set()
    for (device, (owner, condition), fault, onset), results in sorted(
        alike.items(), key=lambda x: -len(x[1])
    ):
        texts = {
            "owner": owner,
            "condition": condition,
            "rule": uncounted(condition),
            "fault": fault,
            "since": history.since(results),
        }
        facet: Json = {name: printable(shortened(text, _TEXT_LENGTH)) for name, text in texts.items() if text}
        facet |= {
            "device": printable(device),
            "count": len(results),
            "onset": [onset.night, onset.before] if onset else [0, 0],
        }
        facets.append(facet | {"cells": [places[id(each)] for each in results]} if device in seen else facet)
        seen.add(device)
    return facets


def _bug_reports(
    findings: Sequence[FindingGroup], summary: Summary, room: int
) -> list[dict[str, str] | None]:
    """By finding and device. Each finding gets one before any gets its second."""
    reports: list[dict[str, str] | None] = [{} if is_reportable(each) else None for each in findings]
    turns = (
        (turn, number, device)
        for number, finding in enumerate(findings)
        for turn, device in enumerate(finding.devices if reports[number] is not None else ())
    )
    for _, number, device in sorted(turns):
        report = printable(bug_report(findings[number], device, summary))
        # JSON takes up to six bytes for a character that it escapes.
        room -= len(report.encode()) + 5 * sum(map(report.count, '<"\\\n')) + len(device) + 8
        if room < 0:
            break
        reports[number] = (reports[number] or {}) | {printable(device): report}
    return reports
