"""Reports that leave the passes on disk are the same reports."""

import tracemalloc

from harness.engine.lifecycle import describe_run
from harness.report.files import write_reports
from harness.report.junit import junit_parts
from harness.report.spreadsheet import csv_parts
from harness.report.summary import Summary
from harness.results.folder import CSV, HTML, JUNIT, MARKDOWN, RunFolder
from harness.results.records import Result
from tests.report.runs import HOSTILE, result


def folder_of(path, results):
    folder = RunFolder.create(path, describe_run(["harness", "run"], "cts"))
    for each in results:
        folder.append(each)
    folder.close()
    return folder


def test_they_are_the_same_in_any_order_and_a_repeated_case_counts_once(tmp_path):
    last = [Result("a", "z", "npu", result("").status), result("b"), result("c", "fail", "wrong")]
    others = [result(HOSTILE + '"\t&'), result("d", "unsupported", "no", device="gpu")]
    folder = folder_of(tmp_path, [result("c"), result("b", "lost"), *others, *reversed(last)])
    written = []
    for flat in (False, True):
        results = write_reports(folder, flat=flat).results
        assert list(results) == sorted(last + others, key=lambda each: each.key)
        assert (len(results), results[0], results[-1], results[2:4]) == (5, last[0], others[1], last[1:])
        written.append([(tmp_path / name).read_bytes() for name in (CSV, HTML, JUNIT, MARKDOWN)])
    assert written[0] == written[1]


def test_the_passes_are_not_held_in_memory(tmp_path):
    count, passed = 6000, result("").status
    folder = folder_of(tmp_path, (Result(f"spec{n // 50}", f"case{n}", "npu", passed) for n in range(count)))
    tracemalloc.start()
    try:
        summary = Summary.read(folder, flat=True)
        assert sum(map(len, junit_parts(summary))) > sum(map(len, csv_parts(summary))) > count
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 250 * count  # buffers and all; a result in memory takes about 500
