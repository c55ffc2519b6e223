"""Files that a release wrote must open whole in every later one, and newer ones must be refused.

Nothing in tests/data/released may be written again. The run folder is as it was left, less its reports, with
"." as its directory, and with its binary files kept as base64 in run-binaries.json. `located` has only
its JSON files, and conditions.jsonl is three lines of another run.
"""

import base64
import csv
import json
import shutil

import msgspec
import numpy as np
import pytest

from harness import __version__, api
from harness.backends.registry import create_backend
from harness.devices.config import Deadlines, Skip, load_config
from harness.formats import cases as case_files
from harness.results.baselines import read_baseline
from harness.results.folder import RunFolder
from harness.results.location import read_location
from harness.results.records import Result
from tests.report.runs import embedded
from tests.support.cli import ROOT, Finished, harness

RELEASED = ROOT / "tests" / "data" / "released"
FAILURE = "failures/faulty-9ec1600e/pool_same-2c3a8697"
DEVICE_LINES = [
    "#: device faulty tolerance=cts paths=specs",
    '#: device sound tolerance="cts; AVERAGE_POOL_2D (uint8): atol 2: It rounds twice" paths=specs',
]
STATUSES = {
    **{(case, "sound"): "pass" for case in ("others_relaxed", "others_invalid", "pool_same", "pool_valid")},
    ("others_relaxed", "faulty"): "skip",
    ("others_invalid", "faulty"): "pass",
    ("pool_same", "faulty"): "fail",
    ("pool_valid", "faulty"): "pass",
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for name, content in json.loads((RELEASED / "run-binaries.json").read_text()).items():
        (tmp_path / "run" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "run" / name).write_bytes(base64.b64decode(content))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def results(folder):
    return {(each["case"], each["device"]): each for each in Finished(0, "", "", folder).results}


def statuses(folder):
    return {key: result["status"] for key, result in results(folder).items()}


def holds(new, old):
    """Whether some JSON has all that was stored, whatever keys it has gained."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_run_folder_is_reported_whole(here):
    done = harness("report", "run")
    assert done.returncode == 0
    for words in ("Matches the baseline: 6 pass, 1 fail, 1 skip", "It rounds twice", "(CPU, simulated)"):
        assert words in done.stdout
    with (here / "run/results.csv").open(encoding="utf-8-sig") as file:
        rows = {(row["case"], row["device"]): row for row in csv.DictReader(file)}
    assert {key: row["status"] for key, row in rows.items()} == STATUSES
    assert rows["pool_same", "faulty"]["diagnosis"] == "pool-divisor-counts-padding"
    assert rows["others_invalid", "sound"]["rejected_at"] == "execute"
    assert 'tests="8" failures="0" errors="0"' in (here / "run/junit.xml").read_text()
    (artifact,) = json.loads(embedded((here / "run/index.html").read_text()))["artifacts"].values()
    assert artifact["outputs"][0]["worst"][0] == [[0, 1, 2, 0], "240", "68", "-172"]


def test_a_run_folder_is_merged_with_every_field_and_file(here):
    assert harness("merge", "run", "--out", "merged").returncode == 0
    for key, result in results(RELEASED / "run").items():
        assert holds({"mode": "sync", **results(here / "merged")[key]}, result)
    assert np.load(here / "merged" / FAILURE / "actual_0.npy").ravel().tolist() == [120, 160, 95, 95, 115, 68]
    (case,) = api.load(here / "merged" / FAILURE / "case.cases.json.gz")
    assert case.outputs[0].array().ravel().tolist() == [120, 160, 180, 180, 220, 240]


def test_a_run_folder_gives_a_baseline(here):
    assert harness("baseline", "run", "--out", "new.txt").returncode == 0
    lines = (here / "new.txt").read_text().splitlines()[2:]
    assert lines == [*DEVICE_LINES, "others_relaxed faulty skip", "pool_same faulty fail"]


def test_a_new_run_matches_the_baseline_and_the_old_run(here):
    done = harness("run", "specs", "--device", "sound,faulty", "--baseline", "baseline.txt", "--out", "new")
    assert (done.returncode, statuses(here / "new")) == (0, STATUSES)
    done = harness("diff", "run", "new")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "No change")


def test_a_run_folder_is_resumed(here):
    # The reference's identity holds both versions, and a run is never resumed on another device.
    replace_in(here / "run/run.json", '"2.4.6"', f'"{np.__version__}"')
    replace_in(here / "run/run.json", '"0.1.0"', f'"{__version__}"')
    lines = (here / "run/results.jsonl").read_text().splitlines(keepends=True)
    (here / "run/results.jsonl").write_text("".join(lines[:5]))
    assert harness("run", "--resume", "run").returncode == 0
    assert statuses(here / "run") == STATUSES
    assert results(here / "run")["pool_valid", "sound"]["execute_ms"] == 0.387


def test_a_baseline_is_read_and_updated_whole(here):
    entries = read_baseline(here / "baseline.txt").entries
    assert [(e.case, e.device, e.mode, e.spec, e.status, e.reason) for e in entries] == [
        ("a name", "rack/Pixel 8", "burst", "V1_2/add.mod.py", "crash", ""),
        ("others_relaxed", "faulty", "sync", "", "skip", ""),
        ("pool_same", "faulty", "sync", "", "fail", "the divisor counts padding"),
    ]
    assert harness("baseline", "run", "--out", "baseline.txt").returncode == 0
    released = (RELEASED / "baseline.txt").read_text().splitlines()
    assert (here / "baseline.txt").read_text().splitlines() == [*released[:2], *DEVICE_LINES, *released[2:]]


def test_a_case_file_of_version_1_is_read_and_run(here):
    relaxed, invalid, same, _, conv = api.load("version1.cases.json")
    assert (relaxed.relaxed, invalid.expect_failure, len(conv.more_sets)) == (True, True, 2)
    assert same.outputs[0].array().ravel().tolist() == [120, 160, 180, 180, 220, 240]
    assert conv.graphs[0].operands[1].type.channel_scales == pytest.approx((0.00394, 0.000984))
    assert harness("run", "version1.cases.json", "--device", "reference", "--out", "new").returncode == 0
    assert list(statuses(here / "new").values()) == ["pass"] * 5


def test_a_case_file_of_version_2_is_read_and_run(here):
    layer, foreign, whole = api.load("version2.cases.json")
    assert (layer.drift[0].largest, layer.drift[0].mean) == pytest.approx((1.13487e-4, 8.0228e-5), rel=1e-4)
    assert foreign.graphs[0].operations[0].type == "TFLITE:COS"
    assert (whole.tflite[4:8], [len(each.drift) for each in whole.more_sets]) == (b"TFL3", [1, 1, 1])
    assert (
        harness("run", "version2.cases.json", "--device", "reference,tflite", "--out", "new").returncode == 0
    )
    assert {key for key, status in statuses(here / "new").items() if status != "unsupported"} == {
        (layer.name, "reference"),
        (layer.name, "tflite"),
        (whole.name, "tflite"),
    }
    assert "no counterpart for this COS" in results(here / "new")[foreign.name, "tflite"]["message"]


def test_a_case_file_of_version_3_is_read_and_run(here):
    cases = {case.name.removeprefix("beyond_nnapi_"): case for case in api.load("version3.cases.json")}
    assert cases["int64"].outputs[0].array().tolist() == [[2**60 + 1, -3]]
    assert cases["int4"].outputs[0].array().astype(int).tolist() == [[-8, 5]]
    assert cases["to_blocks"].outputs[0].type.blocks.zero_points == (0, 1)
    assert (cases["scalar"].outputs[0].array().shape, cases["rank5"].graphs[0].dialect) == ((), "general")
    assert harness("run", "version3.cases.json", "--device", "reference", "--out", "new").returncode == 0
    assert list(statuses(here / "new").values()) == ["pass"] * 9


def test_a_case_file_of_version_4_is_read_and_run(here):
    assert [case.bounded for case in api.load("version4.cases.json")] == [True, True]
    assert harness("run", "version4.cases.json", "--device", "reference", "--out", "new").returncode == 0
    assert list(statuses(here / "new").values()) == ["pass"] * 2


@pytest.mark.parametrize("name", [f"version{number}.cases.json" for number in (1, 2, 3, 4)])
def test_a_case_file_is_written_again_with_nothing_lost(here, name):
    assert harness("export", name, "--out", "again").returncode == 0
    assert json.loads((here / "again" / name).read_text()) == json.loads((here / name).read_text())


def test_a_location_is_read_whole(here):
    location = read_location(RunFolder(here))
    assert (location.first_wrong.index, location.first_wrong.diagnosis) == (0, ("hidden-fp16",))
    stored = json.loads((here / "locate.json").read_text())
    assert holds(json.loads(msgspec.json.encode(location)), stored)


def test_a_located_model_with_its_metrics_is_read_and_reported_whole(here):
    location = read_location(RunFolder(here / "located"))
    assert location.accumulated.layers
    stored = json.loads((here / "located/locate.json").read_text())
    assert holds(json.loads(msgspec.json.encode(location)), stored)
    assert harness("report", "located").returncode == 0
    assert "reproducer/" in (here / "located/summary.md").read_text()
    assert "quantization_cosine" in (here / "located/results.csv").read_text()


@pytest.mark.parametrize("name", ["conditions.jsonl", "located/results.jsonl"])
def test_results_keep_every_field(here, name):
    for line in (here / name).read_text().splitlines():
        again = json.loads(msgspec.json.encode(msgspec.json.decode(line, type=Result)))
        assert holds({"mode": "sync", **again}, json.loads(line))


def test_a_newer_location_is_refused(here):
    replace_in(here / "locate.json", '"format_version": 1,', '"format_version": 2, "new": 1,')
    replace_in(here / "locate.json", '"status": "fail"', '"status": "new"')
    with pytest.raises(api.InputError, match="format version 2, and this release reads up to 1; upgrade"):
        read_location(RunFolder(here))


def test_devices_yaml_is_read_whole():
    entries = load_config().entries
    assert list(entries)[-6:] == ["sound", "faulty", "rack", "pixel-tflite", "board", "litert-fp16"]
    backends = {name: create_backend(entry) for name, entry in entries.items()}
    assert (backends["sound"].deadlines, backends["board"].simulated) == (Deadlines(20, 10), True)
    assert [str(each) for each in entries["sound"].overrides] == [
        "AVERAGE_POOL_2D (uint8): atol 2: It rounds twice"
    ]
    assert entries["faulty"].skips == [Skip(("*relaxed",), "It has no float16", ("sync",))]


def test_entries_for_boards_providers_and_programs_are_read_whole(here):
    config = load_config(here / "devices-runners.yaml")
    entries = config.select(["snapdragon", "gpu", "imx8", "short", "simulator"])
    backends = [create_backend(entry) for entry in entries]  # each refuses a key that it does not know
    assert [backend.on_host for backend in backends[:4]] == [False] * 4
    assert entries[0].relaxed


NEWER_CASES = case_files.FORMAT_VERSION + 1
# Each has the next version, with keys and values that this one does not know.
NEWER = {
    "run/run.json": [('"format_version": 1,', '"format_version": 2, "new": 1,'), ('"cts"', '{"new": 1}')],
    "baseline.txt": [("format 1", "format 2"), ("faulty skip", "faulty new new=1")],
    "run/baseline.txt": [("format 1", "format 2"), ("faulty skip", "faulty new new=1")],
    "devices.yaml": [("format_version: 1", "new: 1\nformat_version: 2"), ("\ndevices:", "\nracks:")],
    "version1.cases.json": [
        ('"format_version":1', f'"new":1,"format_version":{NEWER_CASES}'),
        ('"lifetime":"input"', '"lifetime":"new","new":1'),
    ],
}


@pytest.mark.parametrize("with_new_keys", [False, True])
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("run/run.json", "report run"),
        ("run/run.json", "diff run run"),
        ("run/run.json", "merge run --out new"),
        ("run/run.json", "baseline run --out new.txt"),
        ("run/run.json", "run --resume run"),
        ("run/baseline.txt", "report run"),
        ("baseline.txt", "run specs --device sound --baseline baseline.txt"),
        ("baseline.txt", "baseline run --out baseline.txt"),
        ("devices.yaml", "run specs --device sound"),
        ("version1.cases.json", "list version1.cases.json"),
    ],
)
def test_a_newer_version_is_refused_and_left_alone(here, name, command, with_new_keys):
    for old, new in NEWER[name][: 1 + with_new_keys]:
        replace_in(here / name, old, new)
    before = (here / name).read_text()
    done = harness(*command.split())
    version = NEWER_CASES if "cases" in name else 2
    assert done.returncode == 2
    assert name in done.stderr
    assert f"format version {version}, and this release reads up to {version - 1}; upgrade" in done.stderr
    assert (here / name).read_text() == before
