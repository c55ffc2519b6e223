"""A finding on one device, as Markdown that reads as plain text too, for that device's vendor."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from harness.formats.cases import WHOLE
from harness.judge.status import Severity, Status
from harness.report.findings import FindingGroup, cause_text, precision_of
from harness.report.model_runs import is_model, with_signature
from harness.report.public import identity_facts, public_words, run_facts
from harness.report.summary import Summary
from harness.report.tally import row_of
from harness.report.text import counted, listed, one_line, shortened, without_flags, without_paths
from harness.results.records import Result

SEVERITIES = {
    Severity.WRONG: "further off than rounding explains",
    Severity.IMPRECISE: "outside the tolerance, but within what CTS allows on random data",
}
_SYMPTOMS = {
    Status.FAIL: "wrong results",
    Status.ERROR: "an error",
    Status.CRASH: "a crash",
    Status.TIMEOUT: "a time-out",
    Status.FLAKY: "an intermittent failure",
}
_WORST = re.compile(r"the worst is at (\[[^\]]*\]): got (\S+), expected ([^\s;]+)")
_TEXT_LENGTH = 1000
_CASES_NAMED = 5
_OUT = "reproducer"
_FLAGS_OF_RUN_ALONE = ("--modes", "--repeat", "--against", "--min-cosine")


def is_reportable(finding: FindingGroup) -> bool:
    """Whether the device is to blame, and not a spec, a model or its quantisation."""
    example = finding.example
    return finding.status in _SYMPTOMS and not (
        example.broken_rule or "and not the device" in example.message
    )


def bug_report(finding: FindingGroup, device: str, summary: Summary) -> str:
    """It says nothing of the run's other devices, which may be other vendors'."""
    own = FindingGroup(finding.standing, [each for each in finding.results if each.device == device])
    example, identity = own.example, summary.run.devices.get(device)
    symptom = "imprecise results" if example.severity is Severity.IMPRECISE else _SYMPTOMS[own.status]
    title = f"{own.subject}: {symptom} on {identity or summary.labelled(device)}"
    blocks = [
        f"# {_text(title)}",
        _facts(_finding(own, summary)),
        "## Example",
        _facts(_example(example)),
        "## Device",
        _facts([*identity_facts(summary, device), *run_facts(summary, device)]),
        *_steps(example, summary),
    ]
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    return one_line(shortened(without_paths(text), _TEXT_LENGTH))


def _facts(facts: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"- {_text(name)}: {_text(fact)}" for name, fact in facts if fact)


def _finding(own: FindingGroup, summary: Summary) -> list[tuple[str, str]]:
    example, results = own.example, own.results
    tallies = [summary.matrix[name][example.device] for name in {row_of(each) for each in results}]
    taken, right = sum(each.taken for each in tallies), sum(each.right for each in tallies)
    faults = Counter(each.diagnosis[0] for each in results if each.diagnosis)
    causes = [f"{cause_text(name)}, in {n:,} of {len(results):,}" for name, n in faults.most_common(3)]
    operations = "that operation" if len(tallies) == 1 else "those operations"
    return [
        *(("Condition", each) for each in own.conditions),
        (
            "Severity",
            f"{example.severity}, {SEVERITIES[example.severity]}" if example.severity else own.status,
        ),
        ("Likely cause", "; ".join(causes) or "not known; see the example"),
        (
            "Counts",
            f"{len(results):,} failed in this way. Of {counted(taken, 'test')} of {operations} "
            f"that the device took, {right:,} passed",
        ),
        ("History", summary.history.since(results)),
        ("Cases", listed(list(dict.fromkeys(each.case for each in results)), _CASES_NAMED)),
    ]


def _example(result: Result) -> list[tuple[str, str]]:
    facts = [("Case", result.case if result.mode == "sync" else f"{result.case}, in {result.mode} mode")]
    if worst := _WORST.search(result.message):
        facts += [("Expected", f"{worst[3]} at {worst[1]}"), ("Got", worst[2]), ("In full", result.message)]
    else:
        expected = "a refusal, since it is invalid" if result.invalid else "the reference's outputs"
        facts += [("Expected", expected), ("Got", f"{result.status}: {result.message}".removesuffix(": "))]
    return [*facts, ("Precision", precision_of(result)), ("Evidence", result.evidence)]


def _steps(result: Result, summary: Summary) -> Iterator[str]:
    words = public_words(result.repeat, summary.run.directory)
    if len(words) < 3:
        return
    yield "## To reproduce it"
    flags = {word.partition("=")[0] for word in words}
    if words[1] == "locate" or (is_model(result) and result.case.endswith(WHOLE) and "--modes" not in flags):
        if words[1] != "locate":
            words = with_signature(words, result.spec, result.case.removesuffix(WHOLE))
        words = [
            "harness",
            "locate",
            *without_flags(words[2:], "--case", "--against", "--min-cosine"),
            "--scrub",
        ]
        made = f"the layer that goes wrong to `{_OUT}/reproducer/`, with random weights and inputs"
    elif (
        flags.isdisjoint(("--modes", "--repeat")) and result.status is not Status.FLAKY and not result.invalid
    ):
        words = ["harness", "reduce", *without_flags(words[2:], "--variations", *_FLAGS_OF_RUN_ALONE)]
        made = (
            f"the smallest form of it to `{_OUT}/`: `reduced.cases.json` for `harness run`, "
            "and a model with its inputs and expected outputs"
        )
    else:
        made = f"its case file, its outputs and the device's log below `{_OUT}/failures/`"
    warning = (
        " It holds some of the model's real weights." if is_model(result) and words[1] != "locate" else ""
    )
    yield f"    {one_line(shlex.join([*words, '--out', _OUT]))}"
    yield f"This repeats the failure, and writes {made}. That is what to send.{warning}"
