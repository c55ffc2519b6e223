"""JUnit XML: a suite for each device, and a test for each case. It is red where the exit code is."""

import contextlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from harness.files import no_temporary_space
from harness.judge.status import Status
from harness.report.findings import Standing, diagnosis_of, precision_of, status_text
from harness.report.summary import Summary
from harness.report.tally import Mark, caveat_of
from harness.report.text import printable
from harness.results.records import Result

_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_PART_BYTES = 1 << 16
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\t": "&#09;"}
_ESCAPED = re.compile(f"[{''.join(_ESCAPES)}]")


class _Suite:
    """Its tests wait in a file, since its first line counts them."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._body = tempfile.SpooledTemporaryFile(_PART_BYTES)  # noqa: SIM115 (closed by `close`)
        self._seconds = 0.0
        self.tags: Counter[str] = Counter()

    def add(self, element: Element) -> None:
        self.tags.update(each.tag for each in element.iter())
        self._seconds += float(element.get("time", 0))
        ElementTree.indent(element, " ", level=2)
        self._write(f"  {ElementTree.tostring(element, 'unicode')}\n")

    def add_pass(self, classname: str, name: str, time: str) -> None:
        """As `add` would, at a tenth of its cost."""
        self.tags["testcase"] += 1
        self._seconds += float(time)
        names = f'classname="{_escaped(classname)}" name="{_escaped(name)}"'
        self._write(f'  <testcase {names} time="{time}" />\n')

    def _write(self, text: str) -> None:
        try:
            self._body.write(text.encode())
        except OSError as error:
            raise no_temporary_space(error) from None

    def parts(self) -> Iterator[bytes]:
        counts = " ".join(f'{attribute}="{self.tags[tag]}"' for attribute, tag in _COUNTS.items())
        yield f' <testsuite name="{_escaped(self._name)}" {counts} time="{self._seconds:.3f}">\n'.encode()
        self._body.seek(0)
        yield from iter(partial(self._body.read, _PART_BYTES), b"")
        yield b" </testsuite>\n"

    def close(self) -> None:
        with contextlib.suppress(OSError):  # it tries once more to write what did not fit
            self._body.close()


def render_junit(summary: Summary) -> bytes:
    return b"".join(junit_parts(summary))


def junit_parts(summary: Summary) -> Iterator[bytes]:
    with contextlib.ExitStack() as stack:

        def new_suite(name: str, elements: list[Element]) -> _Suite:
            suite = stack.enter_context(contextlib.closing(_Suite(printable(name))))
            for element in elements:
                suite.add(element)
            return suite

        by_device = {d: new_suite(summary.labelled(d), [_properties(summary, d)]) for d in summary.totals}
        for result, standing in summary.wrong_first():
            _add_case(by_device[result.device], result, standing, summary)
        suites = list(by_device.values())
        if problems := _problems(summary):
            suites.append(new_suite("harness", problems))
        counts = " ".join(
            f'{attribute}="{sum(suite.tags[_COUNTS[attribute]] for suite in suites)}"'
            for attribute in ("tests", "failures", "errors")  # Jenkins's schema allows no `skipped` here
        )
        yield f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="npu-harness" {counts}>\n'.encode()
        for suite in suites:
            yield from suite.parts()
        yield b"</testsuites>\n"


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda match: _ESCAPES[match[0]], text)


def _properties(summary: Summary, device: str) -> Element:
    facts = [("tolerance", summary.run.tolerance)]
    facts += [("tolerance override", text) for text in summary.run.overrides.get(device, ())]
    if identity := summary.run.devices.get(device):
        facts += [("driver", identity.driver), ("type", identity.type)]
        facts += [("simulated", str(identity.simulated).lower()), *identity.details.items()]
    properties = Element("properties")
    for name, value in facts:
        SubElement(properties, "property", name=printable(name), value=printable(value))
    return properties


def _add_case(suite: _Suite, result: Result, standing: Standing, summary: Summary) -> None:
    time = f"{((result.compile_ms or 0) + (result.execute_ms or 0)) / 1000:.3f}"
    # GitLab keeps only one of the tests that share a class and a name.
    name = printable(result.case if result.mode == "sync" else f"{result.case} [{result.mode}]")
    classname = printable(f"{result.device}.{result.spec}")
    if standing.mark is Mark.PASSED and not caveat_of(result):
        suite.add_pass(classname, name, time)
    else:
        case = Element("testcase", classname=classname, name=name, time=time)
        _explain(case, result, standing, summary)
        suite.add(case)


def _explain(case: Element, result: Result, standing: Standing, summary: Summary) -> None:
    if standing.mark is Mark.PASSED:
        place = f" at {result.rejected_at}" if result.rejected_at else ""
        SubElement(case, "system-out").text = printable(f"pass, {caveat_of(result)}{place}")
        return
    tag = _tag(result.status, standing.mark, summary.run.fail_on_flaky)
    message = _message(result, standing)
    detail = SubElement(case, tag, message=printable(message))
    if tag != "skipped":
        detail.set("type", standing.change or result.status)
        lines = message, *_explanation(result), summary.history.since([result]), result.repeat
        detail.text = printable("\n".join(filter(None, lines)))
    elif explanation := _explanation(result):
        detail.text = printable("\n".join(explanation))


def _explanation(result: Result) -> list[str]:
    condition = result.condition and f"condition: {result.condition}"
    return list(filter(None, (condition, diagnosis_of(result), precision_of(result))))


def _tag(status: Status, mark: Mark, fail_on_flaky: bool) -> str:
    if mark in (Mark.KNOWN, Mark.DECLINED) or (mark is Mark.FLAKY and not fail_on_flaky):
        return "skipped"
    return (
        "error" if mark in (Mark.FAILED, Mark.INVALID, Mark.LOST) and status is not Status.FAIL else "failure"
    )


def _message(result: Result, standing: Standing) -> str:
    words = status_text(result)
    if standing.change:
        words += f", but the baseline expects {standing.expected}"
    elif standing.mark is Mark.KNOWN:
        words += ", as the baseline expects"
    if standing.reason:
        words += f" ({standing.reason})"
    return f"{words}: {result.message}" if result.message else words


def _problems(summary: Summary) -> list[Element]:
    """A CI server that reads only this file must not show a broken or unfinished run as green."""
    troubles = [problem.message for problem in summary.run.problems if problem.exit_code]
    if summary.run.exit_code not in (0, 1, 2, 3):
        troubles.append("the run did not finish")
    warnings = [f"warning: {problem.message}" for problem in summary.problems if not problem.exit_code]
    if summary.not_run:
        warnings.append(f"against the baseline: {summary.not_run_text}")
    suite = Element("testsuite")
    for number, message in enumerate(troubles, 1):
        case = SubElement(suite, "testcase", classname="harness", name=f"problem {number}")
        SubElement(case, "error", message=printable(message))
    if warnings:
        SubElement(suite, "system-err").text = printable("\n".join(warnings))
    return list(suite)
