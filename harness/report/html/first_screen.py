"""The verdict, the devices and their totals: what a reader needs even where scripts are blocked."""

import shlex
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from harness.report.findings import diagnosis_of
from harness.report.history import build_of
from harness.report.html.elements import h
from harness.report.summary import Summary
from harness.report.tally import Mark, Tally, mark_of
from harness.report.text import counted, listed, shortened
from harness.results.folder import CSV, JUNIT, MARKDOWN, RESULTS, RUN

_PROBLEMS_OPEN = 5
_PROBLEMS_SHOWN = 200
_FINDINGS_SHOWN = 20
_MODELS_SHOWN = 200
_TEXT_LENGTH = 2000


def first_screen(summary: Summary, located: Element | None = None) -> Element:
    bar = h("div.bar", h("a.brand", "npu-harness", href="#"), h("nav", id="tabs", aria_label="Views"))
    overview = h("div", *_problems(summary), located, _devices(summary), _models(summary), id="overview")
    main = h("main", _verdict(summary), overview, h("div", *_findings(summary), id="view"))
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
            h("p.muted", f"{sizes} · {run.tolerance} tolerance · {started}"),
        ),
        _counts(summary.overall, summary),
    )


def _counts(tally: Tally, summary: Summary) -> Element:
    # Where the baseline expects every failure, none is drawn as an alarm.
    expected = summary.has_baseline and not tally.marks[Mark.FAILED]
    chips = (
        h(
            f"a.chip.{mark_of(status, has_baseline=expected).name.lower()}",
            f"{count:,} {status}",
            data_status=status,
        )
        for status, count in tally.counts
    )
    return h("div.chips", *chips, None if tally.counts else h("span.muted", str(tally)))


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
    return h("div.card", h("table.devices", h("thead", heading), h("tbody", *rows)))


def _device(summary: Summary, device: str) -> Element:
    tally, labels = summary.totals[device], (h("span.label", text) for text in summary.labels(device))
    return h(
        "tr",
        h("th", h("a.name", device), *labels, _identity(summary, device), scope="row"),
        _figure("Coverage", tally.coverage, tally.taken, tally.offered, "declined"),
        _figure("Correctness", tally.correctness, tally.right, tally.taken, "failed"),
        h("td", _counts(tally, summary), *(h("small", note) for note in summary.notes(device))),
    )


def _models(summary: Summary) -> Element | None:
    if not summary.models:
        return None
    parts = []
    for result, facts in summary.models[:_MODELS_SHOWN]:
        status = h(f"span.chip.{mark_of(result.status).name.lower()}", result.status)
        terms = (each for label, fact in facts for each in (h("dt", label), h("dd", fact)))
        parts += [h("h3", f"{result.case} on {summary.labelled(result.device)} ", status), h("dl", *terms)]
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
        yield h("article.card.padded", h("h3", shortened(title, _TEXT_LENGTH)), *lines)
    note = f"The matrix and each failure's page need JavaScript. {MARKDOWN} and {CSV} do not."
    yield h("noscript", h("p.muted", note))


def _footer(summary: Summary) -> Element:
    versions = " · ".join(f"{name} {version}" for name, version in summary.run.versions.items())
    files = (h("a", name, href=name) for name in (RESULTS, CSV, JUNIT, MARKDOWN, RUN))
    command = shortened(shlex.join(summary.run.command), _TEXT_LENGTH)
    return h("footer", h("p", h("code", command)), h("p", versions), h("p.links", *files))
