import json
import re

import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir import Drift
from harness.ir.ops import signatures
from harness.judge import Tolerance
from harness.judge.tolerance import Override
from harness.report.html import render_html
from harness.report.html.graphs import describe_graph
from harness.report.html.tensors import describe_output
from harness.report.summary import Summary
from tests.report.runs import Reports, embedded, make_run, pool_failure, report, result
from tests.support.generators import random_case


@pytest.mark.parametrize(("channels_first", "index"), [(True, [0, 2, 1, 3]), (False, [0, 1, 3, 2])])
def test_an_error_is_found_in_its_channel_in_either_layout(tmp_path, channels_first, index):
    (artifact,) = report(tmp_path, [pool_failure("pool", channels_first)]).data["artifacts"].values()
    (output,) = artifact["outputs"]
    assert [(each["wrong"], each["marked"]) for each in output["channels"]] == [
        (0, "00000000"),
        (0, "00000000"),
        (1, "00000001"),
    ]
    assert output["worst"] == [[index, "33", "40", "+7"]]
    bars = {label: counts for label, *counts in output["histogram"] if any(counts)}
    assert bars == {"-1": [1, 0], "0": [22, 0], "+4": [0, 1]}


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_floats_are_apart_by_the_floats_between_them(dtype):
    least = np.finfo(dtype).smallest_subnormal
    expected = np.array([1, least, 0, np.nan, np.inf, 5], dtype)
    actual = np.array([np.nextafter(dtype(1), dtype(2)), -least, -0.0, np.nan, np.inf, np.nan], dtype)
    output = describe_output(expected, actual, Tolerance(), False)
    assert [(index, error) for index, _, _, error in output["worst"]] == [
        ([5], "not finite"),
        ([0], "+1"),
        ([1], "-2"),
    ]
    assert sum(within + beyond for _, within, beyond in output["histogram"]) == 6


def test_a_large_output_shows_the_part_round_its_worst_element():
    expected = np.zeros((1, 100, 100, 40), np.int8)
    actual = expected.copy()
    actual[0, :9, :9, :20], actual[0, 70, 99, 33] = 5, 77
    output = describe_output(expected, actual, Tolerance(1), False)
    (worst,) = [each for each in output["channels"] if each["channel"] == 33]
    row, column = divmod(worst["actual"].split().index("77"), output["columns"])
    assert actual.flat[worst["starts"][row] + column * output["stride"]] == 77
    assert output["isCropped"]
    assert len(json.dumps(output)) < 30_000


def test_every_operation_has_its_operands_named():
    for operation in signatures():
        for seed in range(3):
            graph, _ = describe_graph(random_case(operation, seed))
            (described,) = graph["operations"]
            roles = [each[0] for each in (*described["inputs"], *described["attributes"])]
            assert roles and not any(re.fullmatch(r"input \d+", role) for role in roles), (operation, roles)


@pytest.mark.parametrize("name", ["case.cases.json.gz", "actual_0.npy", "expected_0.npy"])
def test_a_damaged_file_costs_only_its_own_part(tmp_path, name):
    folder = make_run(tmp_path, [pool_failure()])
    (file,) = tmp_path.glob(f"failures/*/*/{name}")
    file.write_bytes(file.read_bytes()[:40])
    (artifact,) = Reports(folder).data["artifacts"].values()
    assert (artifact["gaps"], artifact["log"]) == ([f"{name} is damaged."], "E npu: overflow")
    assert len(artifact["outputs"]) == 1


def test_a_tolerance_from_a_later_release_is_called_unknown(tmp_path):
    (artifact,) = report(tmp_path, [pool_failure()], tolerance="future").data["artifacts"].values()
    assert artifact["outputs"][0]["tolerance"].startswith("unknown")


def test_nothing_outside_the_run_folder_reaches_the_page(tmp_path):
    (tmp_path / "log.txt").write_text("a private note")
    pointers = [
        result(f"c{n}", "fail", artifacts=p) for n, p in enumerate(["..", "failures/../..", str(tmp_path)])
    ]
    folder = make_run(tmp_path / "run", [pool_failure(), *pointers])
    (log,) = folder.path.glob("failures/*/*/log.txt")
    log.unlink()
    log.symlink_to(tmp_path / "log.txt")
    assert "a private note" not in Reports(folder).page


def test_a_page_keeps_to_its_limit_and_every_finding_gets_a_turn(tmp_path):
    many = [pool_failure(f"pool_{n}") for n in range(30)]
    many += [result(f"c{n}", "error", f"<{n}>" * 50) for n in range(300)]
    folder = make_run(tmp_path, [*many, replace(result("z", "crash"), message="the only crash")])
    summary = Summary.read(folder)
    limit = len(render_html(summary, folder)) - 150_000
    page = render_html(summary, folder, limit)
    data = json.loads(embedded(page.decode()))
    assert limit - 3000 < len(page) <= limit
    assert "the only crash" in data["texts"]
    assert 0 < data["notesLeftOut"] == 331 - len(data["notes"])
    assert sum(map(bool, data["cells"])) == 331


def test_the_page_counts_by_the_devices_own_tolerance_as_the_judge_did(tmp_path):
    override = Override("AVERAGE_POOL_2D", "bug 7: (it truncates)", ("int8", "uint8"), atol=0.5, rtol=1e-05)
    assert Override.from_text(str(override)) == override
    made = report(tmp_path, [pool_failure()], overrides={"npu": ["float32 is relaxed", str(override)]})
    (artifact,) = made.data["artifacts"].values()
    assert artifact["outputs"][0]["wrong"] == 2


def test_an_output_that_drifts_too_far_on_average_says_so():
    expected = np.zeros(100, np.int8)
    tolerance = Tolerance(1, drift=Drift(4, 0.5))
    output = describe_output(expected, expected + 3, tolerance, False)
    assert (output["wrong"], output["average"]) == (0, {"kind": "drift", "mean": 2, "bound": 0.5})
    assert describe_output(expected, expected + 1, tolerance, False)["average"] is None


@pytest.mark.parametrize(
    ("starts", "labels"),
    [
        (["2001-01-01T06:00:00", "2001-01-02T06:00:00"], ["2001-01-01", "2001-01-02"]),
        (["2001-01-01T06:00:01", "2001-01-01T06:00:02"], ["2001-01-01 06:00:01", "2001-01-01 06:00:02"]),
        (["2001-01-01T06:00:00"] * 2, ["2001-01-01 a", "2001-01-01 this run"]),
    ],
)
def test_no_two_runs_share_a_label(tmp_path, starts, labels):
    _, last = (
        make_run(tmp_path / name, [result("c")], started=at) for name, at in zip("ab", starts, strict=True)
    )
    assert [night["label"] for night in Reports(last, tmp_path).data["nights"]] == labels
