"""Run folders made to order, and their reports."""

import io
import json
import re
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from msgspec.structs import replace
from rich.console import Console

from harness.engine.lifecycle import describe_run
from harness.ir.signature import U8
from harness.ir.subject import subject_operations, subject_type
from harness.judge import Status, compare
from harness.judge.baseline import Baseline, Entry
from harness.reference.answers import with_reference_outputs
from harness.report import terminal
from harness.report.files import write_reports
from harness.report.summary import Summary
from harness.results.folder import RunFolder
from harness.results.records import Identity, Result
from harness.results.score import Score
from tests.support.graphs import compute, single, tensor
from tests.support.graphs import result as output

HOSTILE = "=1+1</script><img src=x onerror=alert(1)>[/bold]\x1b[31m\x00|`*_[a](b)\n::error::/../.."
SPELT = HOSTILE.replace("\x1b", "\\x1b").replace("\x00", "\\x00")


def result(case, status="pass", message="", operation="ADD", kind="uint8", device="npu", **fields):
    return Result("s", case, device, Status(status), message, (operation,), kind, **fields)


def npu(version="1.0"):
    return Identity("nnapi", "npu", "accelerator", simulated=True, details={"version": version})


@dataclass
class Computed:
    """A case and what a device gave for it. It is judged, and kept, as in a run."""

    case: object
    outputs: list
    log: str = ""
    device: str = "npu"
    tolerance: str = "cts"

    def recorded(self, folder):
        case, message = self.case, compare(self.case, self.outputs, self.tolerance).message
        failure = result(
            case.name, "fail", message, *subject_operations(case), subject_type(case), self.device
        )
        kept = folder.keep_failure(failure.key, case, self.outputs, self.log)
        return replace(failure, artifacts=kept, repeat=f"harness run s --case {case.name}")


def pool_failure(name="pool_nchw", channels_first=True):
    """Three channels of 2 by 4. In channel 2, one element is 7 steps high; in channel 0, one is 1 low."""
    image = np.arange(10, 34).reshape(1, 3, 2, 4)
    errors = np.zeros_like(image)
    errors[0, 2, 1, 3], errors[0, 0, 0, 0] = 7, -1
    order = (0, 1, 2, 3) if channels_first else (0, 2, 3, 1)
    inputs = [tensor(U8, image.transpose(order), 0.5, 3), 1, 1, 1, 1, 1, 1, channels_first]
    case = with_reference_outputs(single("AVERAGE_POOL_2D", inputs, output(U8, (), 0.5, 3), name))
    return Computed(case, [(compute(case)[0] + errors.transpose(order)).astype(np.uint8)], "E npu: overflow")


def biased_failure(name="biased"):
    """Two batches of 8 by 8, in 16 channels. Under `strict`: every other row is a step low."""
    image = np.arange(2048).reshape(2, 8, 8, 16) % 200 + 20
    case = with_reference_outputs(
        single("ADD", [tensor(U8, image, 0.5, 3), tensor(U8, [3], 0.5, 3), 0], output(U8, (), 0.5, 3), name)
    )
    image[:, ::2] -= 1
    return Computed(case, [image.astype(np.uint8)], tolerance="strict")


def make_run(path, results, expectations=None, **fields):
    """`expectations` maps a case to the status that the baseline gives it on `npu`."""
    run = describe_run(["harness", "run"], "cts")
    run.devices = {each.device: npu() for each in results}
    run = replace(run, **fields)
    baseline = None
    if expectations is not None:
        baseline = Baseline(Entry(c, "npu", "sync", "", Status(s), "bug 7") for c, s in expectations.items())
    folder = RunFolder.create(path, run, baseline)
    score = Score(run, baseline)
    for each in results:
        recorded = each.recorded(folder) if isinstance(each, Computed) else each
        folder.append(recorded)
        score.add(recorded)
    folder.write_run(replace(run, exit_code=fields.get("exit_code", score.exit_code)))
    folder.close()
    return folder


def reported(path, results, history=None, **fields):
    folder = make_run(path, results, **fields)
    write_reports(folder, history)
    return folder


PHONES = [
    "npu",
    "pixel-8",
    "pixel-9-pro",
    "galaxy-s24-ultra",
    "galaxy-a55",
    "xiaomi-14",
    "rk3588-board",
    "imx8mp",
]


def farm_night(home):
    """The second run of a day: 40 operations on eight devices, each with a new failure, and every sign."""
    grid = [
        result(f"case_{n:02}", operation=f"OP_{n:02}", kind=("int8", "uint8")[n % 2], device=d, execute_ms=n)
        for n in range(40)
        for d in PHONES
    ]
    make_run(home / "morning", grid, started="2001-01-01T06:00:10+00:00", tolerance="strict")
    broken = [
        replace(each, status=Status.FAIL, message="1 of 2 elements wrong")
        if each.case == f"case_{PHONES.index(each.device):02}"
        else each
        for each in grid
    ]
    others = [
        pool_failure(),
        biased_failure(),
        *(result(status, status, "why", "TILE") for status in ("crash", "lost", "flaky", "unsupported")),
        result("fixed", operation="TILE"),
        Result("s", "fused", "npu", Status.PASS, "", ("CONV_2D", "RELU"), "int8"),
    ]
    fields = {"started": "2001-01-01T18:30:00+00:00", "tolerance": "strict"}
    expected = {"biased": "fail", "fixed": "fail", "unsupported": "unsupported"}
    return reported(home / "evening", broken + others, home, expectations=expected, **fields)


def embedded(page):
    return re.search(r'id="data">(.*?)</script>', page, re.DOTALL)[1]


class Reports:
    def __init__(self, folder, history=None):
        self.summary: Summary = write_reports(folder, history)
        screen = io.StringIO()
        terminal.show(Console(file=screen, width=80), self.summary, folder.path)
        self.screen = screen.getvalue()
        self.page, self.xml, self.markdown, self.csv = (
            (folder.path / name).read_text("utf-8")
            for name in ("index.html", "junit.xml", "summary.md", "results.csv")
        )
        self.junit = ElementTree.fromstring(self.xml)
        self.data = json.loads(embedded(self.page))
        self.texts = self.screen, self.page, self.xml, self.markdown, self.csv


def report(path, results, expectations=None, **fields):
    return Reports(make_run(path, results, expectations, **fields))
