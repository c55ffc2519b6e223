"""JUnit XML: a suite for each device, and a test for each case. It is red where the exit code is."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from harness.judge.status import Status
from harness.report.findings import Standing, diagnosis_of
from harness.report.summary import Summary
from harness.report.tally import Mark, caveat_of
from harness.report.text import printable
from harness.results.records import Result

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render_junit(summary: Summary) -> bytes:
    root = Element("testsuites", name="npu-harness")
    suites = {device: _suite(root, summary, device) for device in summary.totals}
    for result, standing in zip(summary.results, summary.standings, strict=True):
        _add_case(suites[result.device], result, standing, summary)
    _add_problems(root, summary)
    for suite in root:
        for attribute, tag in _COUNTS.items():
            suite.set(attribute, str(len(list(suite.iter(tag)))))
        suite.set("time", f"{sum(float(case.get('time', 0)) for case in suite):.3f}")
    for attribute in ("tests", "failures", "errors"):  # Jenkins's schema allows no `skipped` here
        root.set(attribute, str(sum(int(suite.get(attribute, 0)) for suite in root)))
    ElementTree.indent(root, " ")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'.encode()


def _suite(root: Element, summary: Summary, device: str) -> Element:
    suite = SubElement(root, "testsuite", name=printable(summary.labelled(device)))
    facts = [("tolerance", summary.run.tolerance)]
    facts += [("tolerance override", text) for text in summary.run.overrides.get(device, ())]
    if identity := summary.run.devices.get(device):
        facts += [("driver", identity.driver), ("type", identity.type)]
        facts += [("simulated", str(identity.simulated).lower()), *identity.details.items()]
    properties = SubElement(suite, "properties")
    for name, value in facts:
        SubElement(properties, "property", name=printable(name), value=printable(value))
    return suite


def _add_case(suite: Element, result: Result, standing: Standing, summary: Summary) -> None:
    seconds = ((result.compile_ms or 0) + (result.execute_ms or 0)) / 1000
    # GitLab keeps only one of the tests that share a class and a name.
    name = result.case if result.mode == "sync" else f"{result.case} [{result.mode}]"
    classname = printable(f"{result.device}.{result.spec}")
    case = SubElement(suite, "testcase", classname=classname, name=printable(name), time=f"{seconds:.3f}")
    if standing.mark is Mark.PASSED:
        if caveat := caveat_of(result):
            place = f" at {result.rejected_at}" if result.rejected_at else ""
            SubElement(case, "system-out").text = printable(f"pass, {caveat}{place}")
        return
    tag = _tag(result.status, standing.mark, summary.run.fail_on_flaky)
    message = _message(result, standing)
    detail = SubElement(case, tag, message=printable(message))
    if tag != "skipped":
        detail.set("type", standing.change or result.status)
        lines = message, diagnosis_of(result), summary.history.since([result]), result.repeat
        detail.text = printable("\n".join(filter(None, lines)))
    elif diagnosis := diagnosis_of(result):
        detail.text = printable(diagnosis)


def _tag(status: Status, mark: Mark, fail_on_flaky: bool) -> str:
    if mark in (Mark.KNOWN, Mark.DECLINED) or (mark is Mark.FLAKY and not fail_on_flaky):
        return "skipped"
    return "error" if mark in (Mark.FAILED, Mark.LOST) and status is not Status.FAIL else "failure"


def _message(result: Result, standing: Standing) -> str:
    words = str(result.status)
    if standing.change:
        words += f", but the baseline expects {standing.expected}"
    elif standing.mark is Mark.KNOWN:
        words += ", as the baseline expects"
    if standing.reason:
        words += f" ({standing.reason})"
    return f"{words}: {result.message}" if result.message else words


def _add_problems(root: Element, summary: Summary) -> None:
    """A CI server that reads only this file must not show a broken or unfinished run as green."""
    troubles = [problem.message for problem in summary.run.problems if problem.exit_code]
    if summary.run.exit_code not in (0, 1, 2, 3):
        troubles.append("the run did not finish")
    warnings = [f"warning: {problem.message}" for problem in summary.problems if not problem.exit_code]
    if not troubles and not warnings:
        return
    suite = SubElement(root, "testsuite", name="harness")
    for number, message in enumerate(troubles, 1):
        case = SubElement(suite, "testcase", classname="harness", name=f"problem {number}")
        SubElement(case, "error", message=printable(message))
    if warnings:
        SubElement(suite, "system-err").text = printable("\n".join(warnings))
