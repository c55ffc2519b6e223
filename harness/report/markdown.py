"""A Markdown summary for a CI job or a merge request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from harness.report.findings import FindingGroup, diagnosis_of, precision_of
from harness.report.location import address_of, headline, layer_lists, what_to_send
from harness.report.location import facts as located_facts
from harness.report.summary import Summary
from harness.report.tally import Mark, Tally
from harness.report.text import counted, listed, one_line, printable, shortened
from harness.results.folder import HTML
from harness.results.location import Location

LIMIT_BYTES = 1_000_000  # GitHub drops a job summary of more than 1 MiB

_FINDINGS_SHOWN = 25
_MODELS_SHOWN = 50
_LAYERS_LINKED = 20
_REASONS_SHOWN = 15
_PROBLEMS_SHOWN = 20
_TEXT_LENGTH = 500
# An underscore inside a word is never emphasis. `:`, `@`, `#` and `www.` would become links or emoji.
_MARKUP = re.compile(r"[\\`*\[\]|~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render_markdown(summary: Summary) -> bytes:
    ending = f"Everything is in `{HTML}`, in the run folder.\n"
    blocks, room = [], LIMIT_BYTES - 200
    for block in _blocks(summary):
        if (size := len(block.encode()) + 2) > room:
            ending = f"Some of this summary was left out to fit. {ending}"
            break
        blocks.append(block)
        room -= size
    return "\n\n".join([*blocks, ending]).encode()


def _blocks(summary: Summary) -> Iterator[str]:
    yield f"## {(Mark.PASSED if summary.is_green else Mark.FAILED).sign} {summary.verdict}"
    yield f"Results: {summary.overall}. Tolerance: {escaped(summary.run.tolerance)}."
    if summary.changes:
        yield f"**Against the baseline:** {summary.changes}."
    problems = summary.problems
    for problem in problems[:_PROBLEMS_SHOWN]:
        yield f"> **{'Problem' if problem.exit_code else 'Warning'}:** {escaped(problem.message)}"
    yield from _more(len(problems) - _PROBLEMS_SHOWN, "more problem")
    if summary.location:
        yield from _located(summary.location)
    if summary.totals:
        heading = ["Device", "Driver", "Coverage", "Correctness", "Results"]
        yield table(heading, (_device(summary, device) for device in summary.totals))
    if summary.models:
        models = (
            [
                escaped(r.case),
                escaped(summary.labelled(r.device)),
                r.status,
                "<br>".join(escaped(": ".join(x)) for x in facts),
            ]
            for r, facts in summary.models[:_MODELS_SHOWN]
        )
        yield table(["Whole model", "On", "Status", "Outputs"], models)
        yield from _more(len(summary.models) - _MODELS_SHOWN, "more whole model")
    if findings := [finding for finding in summary.findings if not finding.is_reason]:
        yield "### Findings"
        for finding in findings[:_FINDINGS_SHOWN]:
            yield _finding(finding, summary)
        yield from _more(len(findings) - _FINDINGS_SHOWN, "more finding")
    if reasons := [finding for finding in summary.findings if finding.is_reason]:
        rows = (
            [
                f"{len(each.results):,} {each.status}",
                escaped(listed(each.devices)),
                escaped(each.example.message),
            ]
            for each in reasons[:_REASONS_SHOWN]
        )
        yield _folded(
            f"Not run: {counted(len(reasons), 'reason')}", table(["Results", "On", "For example"], rows)
        )
    if summary.results:
        yield _folded(f"The matrix: {counted(len(summary.matrix), 'operation')}", _matrix(summary))


def _located(location: Location) -> Iterator[str]:
    yield f"### {escaped(headline(location))}"
    yield "\n".join(f"- {label}: {escaped(fact)}" for label, fact in located_facts(location))
    wrong = [*filter(None, [location.first_wrong]), *layer_lists(location)["Also wrong"]][:_LAYERS_LINKED]
    if links := [f"[{escaped(str(each))}]({HTML}{address_of(location, each.case)})" for each in wrong]:
        yield f"On the page: {', '.join(links)}."
    if reproducer := location.reproducer:
        holds, warning = what_to_send(reproducer)
        place = f"`{escaped(reproducer.folder)}/`, in the run folder. " if reproducer.folder else ""
        yield f"**What to send:** {place}{escaped(holds)}"
        if warning:
            yield f"> **Warning:** {escaped(warning)}"


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(shortened(text, _TEXT_LENGTH))).translate(_ENTITIES)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _more(count: int, noun: str) -> list[str]:
    return [f"And {counted(count, noun)}."] if count > 0 else []


def _device(summary: Summary, device: str) -> list[str]:
    tally = summary.totals[device]
    results = "<br>".join([str(tally), *map(escaped, summary.notes(device))])
    driver = str(summary.run.devices.get(device, "unknown"))
    return [escaped(summary.labelled(device)), escaped(driver), tally.coverage, tally.correctness, results]


def _finding(finding: FindingGroup, summary: Summary) -> str:
    example, mark = finding.example, finding.standing.mark
    devices = listed([summary.labelled(device) for device in finding.devices])
    facts = {
        "Diagnosis": diagnosis_of(example),
        "Baseline": finding.against_baseline,
        "History": summary.history.since(finding.results),
        "Example": ": ".join(filter(None, (example.case, example.message))),
        "Precision": precision_of(example),
    }
    lines = [f"**{mark.sign} {len(finding.results):,} {finding.status_text}:** "]
    lines[0] += escaped(f"{finding.subject} on {devices}") + "\n"
    lines += [f"- Condition: {escaped(condition)}" for condition in finding.conditions]
    lines += [f"- {name}: {escaped(fact)}" for name, fact in facts.items() if fact]
    if example.repeat:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", example.repeat)), default=0))
        lines += ["", f"{fence}sh", printable(example.repeat), fence]
    return "\n".join(lines)


def _matrix(summary: Summary) -> str:
    def cell(tally: Tally) -> str:
        return " ".join(f"{escaped(mark.sign)}&nbsp;{count:,}" for mark, count in tally.marked)

    heading = ["Operation", *(escaped(summary.labelled(device)) for device in summary.totals)]
    rows = ([escaped(name), *(cell(row[d]) for d in summary.totals)] for name, row in summary.matrix.items())
    legend = ", ".join(f"{escaped(mark.sign)} {mark.words}" for mark, _ in summary.overall.marked)
    return f"{table(heading, rows)}\n\n{legend}"
