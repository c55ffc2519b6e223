"""JUnit XML: a suite for each device, and a test for each case."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from harness.judge.status import Status
from harness.report.summary import Summary, printable
from harness.results.records import Result

_TAGS = {
    Status.FAIL: "failure",
    Status.ERROR: "error",
    Status.CRASH: "error",
    Status.TIMEOUT: "error",
    Status.LOST: "error",
    Status.UNSUPPORTED: "skipped",
    Status.FALLBACK: "skipped",
    Status.FLAKY: "skipped",
    Status.SKIP: "skipped",
}


def render_junit(summary: Summary) -> bytes:
    root = Element("testsuites", name="npu-harness")
    suites = {device: _suite(root, summary, device) for device in summary.totals}
    for result in summary.results:
        _add_case(suites[result.device], result)
    # A CI server that reads only this file must not show a broken or unfinished run as green.
    troubles = [problem.message for problem in summary.run.problems if problem.exit_code]
    if summary.run.exit_code not in (0, 1, 2, 3):
        troubles.append("the run did not finish")
    if troubles:
        suite = SubElement(root, "testsuite", name="harness")
        for number, message in enumerate(troubles, 1):
            case = SubElement(suite, "testcase", classname="harness", name=f"problem {number}")
            SubElement(case, "error", message=printable(message))
    for element in (*root, root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    for suite in root:
        suite.set("skipped", str(sum(1 for _ in suite.iter("skipped"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _suite(root: Element, summary: Summary, device: str) -> Element:
    labels = summary.labels(device)
    suite = SubElement(
        root, "testsuite", name=printable(f"{device} ({', '.join(labels)})" if labels else device)
    )
    if identity := summary.run.devices.get(device):
        facts = {
            "driver": identity.driver,
            "type": identity.type,
            "simulated": str(identity.simulated).lower(),
        }
        properties = SubElement(suite, "properties")
        for name, value in (facts | identity.details).items():
            SubElement(properties, "property", name=printable(name), value=printable(value))
    return suite


def _add_case(suite: Element, result: Result) -> None:
    seconds = ((result.compile_ms or 0) + (result.execute_ms or 0)) / 1000
    classname, name = printable(f"{result.device}.{result.spec}"), printable(result.case)
    case = SubElement(suite, "testcase", classname=classname, name=name, time=f"{seconds:.3f}")
    if tag := _TAGS.get(result.status):
        detail = SubElement(case, tag, message=printable(f"{result.status}: {result.message}"))
        if tag != "skipped":
            detail.set("type", result.status)
            detail.text = printable(f"{result.message}\n{result.repeat}".strip())
