"""The page of a large run: its size, and how soon Chromium makes it usable.

    python -m benchmarks.report_page CASES [--out DIR]

That form keeps the run and tells more. `python -m benchmarks page` gives the two figures as rows.

The run is synthetic. Each of 20 devices declines some operations, crashes on a few cases, and gets a few
operations wrong; the judge words those failures, and their files are kept as in a real run.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.rows import Measured, Row, Settings, Skipped, at_most
from harness.engine.lifecycle import describe_run
from harness.formats.cases import read_cases
from harness.ir import Array, Case
from harness.ir.subject import subject_operations, subject_type
from harness.judge import Status, compare
from harness.report.files import write_reports
from harness.results.folder import HTML, RunFolder, is_run_folder
from harness.results.records import Identity, Result
from tests.report.browser import chromium, find_chromium

DEVICES = 20
LIMIT_BYTES = 10_000_000
LIMIT_SECONDS = 2.0
LOADS = 5
OPEN_A_ROW = """async () => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  await painted();
  document.querySelector(".toggle").click();
  await new Promise((done) => addEventListener("hashchange", done));
  await painted();
  return document.querySelector(".depth-1") !== null;
}"""


def spoilt(values: Array) -> Array:
    wrong = values.copy()
    wrong.flat[::3] = np.where(wrong.flat[::3] > 0, 0, 9)
    return wrong


def add_device(folder: RunFolder, device: str, cases: list[tuple[str, Case]]) -> None:
    chance = random.Random(device)
    operations = sorted({name for _, case in cases for name in subject_operations(case)})
    chance.shuffle(operations)
    broken, declined = operations[:5], operations[5 : 5 + len(operations) // 4]
    for spec, case in cases:
        subject = subject_operations(case)
        status, message, outputs, repeat, artifacts = Status.PASS, "", [], "", ""
        if subject[0] in declined:
            status, message = Status.UNSUPPORTED, f"the driver declines {subject[0]}"
        elif chance.random() < 0.002:
            status, message = Status.CRASH, "the driver died: DEAD_OBJECT"
        elif subject[0] in broken and not case.expect_failure:
            outputs = [spoilt(output.array()) for output in case.outputs]
            message = compare(case, outputs).message
            status = Status.FAIL if message else Status.PASS
        if status.is_failure:
            repeat = f"harness run {spec} --case {case.name} --device {device}"
            log = f"I driver: preparing {case.name}\n" * 20
            artifacts = folder.keep_failure((spec, case.name, device, "sync"), case, outputs, log)
        named = Result(
            *(spec, case.name, device, status, message, subject, subject_type(case)),
            compile_ms=round(chance.expovariate(0.1), 3),
            execute_ms=round(chance.expovariate(1), 3),
            repeat=repeat,
            artifacts=artifacts,
        )
        folder.append(named)


def make_run(source: Path, out: Path) -> None:
    files = sorted(source.rglob("*.cases.json*"))
    cases = [(path.relative_to(source).as_posix(), case) for path in files for case in read_cases(path)]
    run = describe_run(["harness", "run"], "cts")
    folder = RunFolder.create(out, run)
    for number in range(1, DEVICES + 1):
        details = {"model": f"Phone {number}", "version": f"2.{number}"}
        run.devices[f"phone-{number:02}"] = Identity("nnapi", "npu", "accelerator", True, details)
        add_device(folder, f"phone-{number:02}", cases)
    run.exit_code = 1
    folder.write_run(run)
    folder.close()


def time_loads(page_file: Path) -> list[tuple[float, float]]:
    """Seconds, by the clock and of the page's CPU, until the matrix is drawn and a row has opened."""
    times = []
    with chromium() as browser:
        for _ in range(LOADS):
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable")
            start = time.perf_counter()
            page.goto(page_file.resolve().as_uri())
            assert page.evaluate(OPEN_A_ROW), "the row did not open"
            seconds = time.perf_counter() - start
            metrics = {
                each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]
            }
            times.append((seconds, metrics["ProcessTime"]))
            page.close()
    return times


def measure(settings: Settings) -> Iterator[Row]:
    name, beside = f"The page of the CTS vectors on {DEVICES} devices", "its limit"
    if not settings.corpus:
        yield Skipped(name, "give --corpus the CTS vectors")
        return
    make_run(settings.corpus, settings.scratch)
    write_reports(RunFolder(settings.scratch))
    page = settings.scratch / HTML
    yield Measured(f"{name}, size", page.stat().st_size / 1e6, LIMIT_BYTES / 1e6, "MB", beside, at_most(1))
    if not find_chromium():
        yield Skipped(f"{name}, until usable", "install Chromium, or name it in CHROMIUM")
        return
    seconds = statistics.median(clock for clock, _ in time_loads(page))
    yield Measured(f"{name}, until usable", seconds, LIMIT_SECONDS, "s", beside, at_most(1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder of case files, such as the CTS vectors")
    parser.add_argument("--out", type=Path, help="keep the run here, or use the one that is here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch)
        if not is_run_folder(out):
            make_run(options.cases, out)
        start = time.process_time()
        summary = write_reports(RunFolder(out))
        print(f"{len(summary.results):,} results: {summary.overall}")
        print(f"writing the reports: {time.process_time() - start:.1f} s of CPU")
        for path in sorted(path for path in out.iterdir() if path.is_file()):
            print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB")
        seconds, cpu = map(statistics.median, zip(*time_loads(out / HTML), strict=True))
        print(f"usable after {seconds:.2f} s, with {cpu:.2f} s of the page's CPU (medians of {LOADS})")
        return int((out / HTML).stat().st_size > LIMIT_BYTES or seconds > LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
