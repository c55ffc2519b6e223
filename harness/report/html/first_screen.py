"""The verdict, the devices and their totals: what a reader needs even where scripts are blocked."""

import shlex
from collections.abc import Iterator
from urllib.parse import urlencode
from xml.etree.ElementTree import Element

from harness.formats.cases import WHOLE
from harness.report.findings import diagnosis_of
from harness.report.history import build_of
from harness.report.html.elements import h
from harness.report.summary import Summary
from harness.report.tally import Mark, Tally, mark_of
from harness.report.text import counted, listed, printable, shortened
from harness.results.folder import CSV, JUNIT, MARKDOWN, RESULTS, RUN

_DEVICES_OPEN = 8
_PROBLEMS_OPEN = 5
_PROBLEMS_SHOWN = 200
_FINDINGS_SHOWN = 20
_MODELS_SHOWN = 200
_TEXT_LENGTH = 2000


def first_screen(summary: Summary, located: Element | None = None) -> Element:
    bar = h("div.bar", h("a.brand", "npu-harness", href="#"), h("nav", id="tabs", aria_label="Views"))
    lead = _news(summary) if located is None else None
    overview = h("div", lead, *_problems(summary), located, _models(summary), id="overview")
    main = h("main", _verdict(summary), overview, h("div", _devices(summary), *_findings(summary), id="view"))
    return h("div.page", h("header", bar), main, _footer(summary))


def _verdict(summary: Summary) -> Element:
    run, mark = summary.run, Mark.PASSED if summary.is_green else Mark.FAILED
    sizes = f"{counted(len(summary.results), 'result')} on {counted(len(summary.totals), 'device')}"
    started = run.started.replace("T", " ").replace("+00:00", " UTC")
    return h(
        f"section.verdict.{mark.name.lower()}",
        h("span.emblem", mark.sign, aria_hidden="true"),
        h(
            "div.words",
            h("h1", summary.verdict),
            h("p.changes", f"Against the baseline: {summary.changes}") if summary.changes else None,
            h("p.muted", f"{sizes} · {run.tolerance} tolerance · ", h("time", started)),
        ),
        _counts(summary.overall, summary),
    )


def _link(selector: str, words: str, **address: str) -> Element:
    """The script makes it a link."""
    return h(selector, words, data_to=urlencode({k: printable(v) for k, v in address.items() if v}))


def _counts(tally: Tally, summary: Summary, device: str = "") -> Element:
    chips = []
    for status, count in tally.counts:
        parts = [(mark_of(status), count, "")]
        if summary.has_baseline and status.is_failure:
            known = tally.known[status]
            parts = [(Mark.FAILED, count - known, ", new"), (Mark.KNOWN, known, ", expected")]
        for mark, part, standing in (each for each in parts if each[1]):
            name = mark.name.lower()
            address = {"status": status, "device": device, "mark": name if tally.known[status] else ""}
            words = f"{mark.sign} {part:,} {status}{standing}"
            chips.append(_link(f"a.chip.{name}", words, view="results", **address))
    return h("div.chips", *chips, None if chips else h("span.muted", str(tally)))


def _news(summary: Summary) -> Element | None:
    """What needs attention and on which device, in so little room that a phone shows eight."""
    if not summary.news:
        return None
    lines = [_device_news(summary, device) for device in summary.news]
    rest = lines[_DEVICES_OPEN:]
    quiet = [device for device in summary.totals if device not in summary.news]
    words = "No change" if summary.has_baseline else "No failure"
    return h(
        "section.card.news",
        h("ul", *lines[:_DEVICES_OPEN]),
        h("details", h("summary", counted(len(rest), "more device")), h("ul", *rest)) if rest else None,
        h("p.muted", f"{words} on {listed(quiet, _DEVICES_OPEN)}") if quiet else None,
        aria_label="By device",
    )


def _device_news(summary: Summary, device: str) -> Element:
    news, chips = summary.news[device], []
    for mark, words, operations in news:
        name, said = mark.name.lower(), f"{mark.sign} {operations.total():,} {words}"
        chips.append(_link(f"a.chip.{name}", said, view="results", device=device, mark=name))
    names = list(dict.fromkeys(name for each in news for name, _ in each.operations.most_common()))
    about = h("div", h("span.labels", *_labels(summary, device)), h("span.muted", listed(names)))
    return h("li", h("div", h("b", device), h("span.chips", *chips)), about)


def _labels(summary: Summary, device: str) -> Iterator[Element]:
    return (h("span.label", text) for text in summary.labels(device))


def _problems(summary: Summary) -> Iterator[Element]:
    problems = sorted(summary.problems, key=lambda problem: not problem.exit_code)
    notices = [
        h(
            "p.notice.failed" if problem.exit_code else "p.notice.flaky",
            h("strong", "Problem: " if problem.exit_code else "Warning: "),
            shortened(problem.message, _TEXT_LENGTH),
        )
        for problem in problems[:_PROBLEMS_SHOWN]
    ]
    yield from notices[:_PROBLEMS_OPEN]
    if rest := notices[_PROBLEMS_OPEN:]:
        title = f"{len(problems) - _PROBLEMS_OPEN:,} more; {RUN} has them all"
        yield h("details", h("summary", title), *rest)


def _devices(summary: Summary) -> Element | None:
    if not summary.totals:
        return None
    heading = h(
        "tr",
        h("th", "Device", scope="col"),
        h("th", "Coverage", h("small", "cases that it took"), scope="col"),
        h("th", "Correctness", h("small", "of those, computed right"), scope="col"),
        h("th", "Results", scope="col"),
    )
    rows = (_device(summary, device) for device in summary.totals)
    table = h("div.card", h("table.devices", h("thead", heading), h("tbody", *rows)))
    return h("section", h("div.heading", h("h2", "Devices")), table, id="devices")


def _device(summary: Summary, device: str) -> Element:
    tally, labels = summary.totals[device], _labels(summary, device)
    return h(
        "tr",
        h(
            "th",
            _link("a.name", device, view="matrix", device=device),
            *labels,
            _identity(summary, device),
            scope="row",
        ),
        _figure("Coverage", tally.coverage, tally.taken, tally.offered, "declined"),
        _figure("Correctness", tally.correctness, tally.right, tally.taken, "failed"),
        h("td", _counts(tally, summary, device), *(h("small", note) for note in summary.notes(device))),
    )


def _models(summary: Summary) -> Element | None:
    if not summary.models:
        return None
    parts = []
    for result, facts in summary.models[:_MODELS_SHOWN]:
        status = h(f"span.chip.{mark_of(result.status).name.lower()}", result.status)
        terms = (each for label, fact in facts for each in (h("dt", label), h("dd", fact)))
        name = f"{result.case} on {summary.labelled(result.device)}"
        place = {
            "spec": result.spec,
            "case": result.case.removesuffix(WHOLE),
            "on": result.device,
            "in": result.mode,
        }
        parts += [h("h3", _link("a", name, view="models", **place), " ", status), h("dl", *terms)]
    more = h("p.muted", f"{CSV} has them all.") if summary.models[_MODELS_SHOWN:] else None
    return h("section.card.padded.located.models", h("h2", "Whole models"), *parts, more)


def _identity(summary: Summary, device: str) -> Element | None:
    identity = summary.run.devices.get(device)
    if identity is None:
        return None
    facts = {"backend": identity.backend, "driver": identity.driver, "type": identity.type} | identity.details
    terms = (
        each for name, fact in facts.items() for each in (h("dt", name.replace("_", " ")), h("dd", fact))
    )
    line = " · ".join(filter(None, (identity.details.get("model"), build_of(identity))))
    return h("details.identity", h("summary", line), h("dl", *terms))


def _figure(name: str, percent: str, part: int, whole: int, remainder: str) -> Element:
    share = h("i.passed", style=f"flex:{part}"), h(f"i.{remainder}", style=f"flex:{whole - part}")
    meter = h("span.meter", *(piece for piece, n in zip(share, (part, whole - part), strict=True) if n))
    return h("td.figure", h("b", percent), h("span.muted", f" {part:,} of {whole:,}"), meter, data_name=name)


def _findings(summary: Summary) -> Iterator[Element]:
    """The script replaces these."""
    for finding in summary.findings[:_FINDINGS_SHOWN]:
        example = finding.example
        title = (
            f"{len(finding.results):,} {finding.status_text}: {finding.subject} on {listed(finding.devices)}"
        )
        facts = finding.against_baseline, diagnosis_of(example), example.message, example.repeat
        lines = (h("p", shortened(fact, _TEXT_LENGTH)) for fact in (*finding.conditions, *facts) if fact)
        yield h("article.card.padded", h("h2", shortened(title, _TEXT_LENGTH)), *lines)
    note = f"The matrix and each failure's page need JavaScript. {MARKDOWN} and {CSV} do not."
    yield h("noscript", h("p.muted", note))


def _footer(summary: Summary) -> Element:
    versions = " · ".join(f"{name} {version}" for name, version in summary.run.versions.items())
    files = (h("a", name, href=name) for name in (RESULTS, CSV, JUNIT, MARKDOWN, RUN))
    command = shortened(shlex.join(summary.run.command), _TEXT_LENGTH)
    return h("footer", h("p", h("code", command)), h("p", versions), h("p.links", *files))
