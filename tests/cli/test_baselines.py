import pytest

from harness import bundled
from harness.formats.cases import write_cases
from tests.support import mock_backend as mock
from tests.support.cli import harness, run

POOLS = bundled.SPECS / "average_pool_2d.mod.py", bundled.SPECS / "max_pool_2d.mod.py"
PADDING, ACTIVATION = "pool-divisor-counts-padding", "activation-dropped"


def run_with(folder, faults, *arguments, more=""):
    config = f"d: {{backend: reference, faults: [{', '.join(faults)}], {more}}}"
    return run(folder, *POOLS, "--device", "d", *arguments, config=config)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    done = run_with(folder, [PADDING])
    assert done.code == 1
    assert harness("baseline", done.folder, "--out", folder / "expected.txt").returncode == 0
    return done, folder / "expected.txt"


def test_against_its_own_baseline_a_faulty_device_exits_0(tmp_path, faulty):
    done, baseline = faulty
    again = run_with(tmp_path, [PADDING], "--baseline", baseline)
    assert (again.code, again.statuses) == (0, done.statuses)
    difference = harness("diff", done.folder, again.folder)
    assert (difference.returncode, difference.stdout) == (0, "No change\n")


@pytest.mark.parametrize(
    ("faults", "more", "change"),
    [
        ([], "", "fix: "),
        ([PADDING, ACTIVATION], "", "regression: "),
        ([PADDING], "skips: {pattern: 'max*', reason: tired}", "dropped: "),
    ],
)
def test_a_change_for_better_or_worse_exits_1(tmp_path, faulty, faults, more, change):
    done, baseline = faulty
    again = run_with(tmp_path, faults, "--baseline", baseline, more=more)
    difference = harness("diff", done.folder, again.folder)
    assert (again.code, difference.returncode) == (1, 1)
    assert change in difference.stdout


def test_diff_names_what_the_new_run_lacks(tmp_path, faulty):
    part = run_with(tmp_path, [PADDING], "--shard", "1/2")
    difference = harness("diff", faulty[0].folder, part.folder)
    assert difference.returncode == 1
    assert difference.stdout.endswith(f"{len(faulty[0].results) - len(part.results)} missing\n")


def test_a_reason_is_kept_when_the_baseline_is_written_again(tmp_path, faulty):
    done, baseline = faulty
    lines = baseline.read_text().splitlines()
    assert lines[2].startswith("#: device d ")
    assert lines[3:] == sorted(f"{result['case']} d fail" for result in done.with_status("fail"))
    edited = tmp_path / "edited.txt"
    edited.write_text(text := "\n".join(lines) + "  # the vendor knows\n")
    assert harness("baseline", done.folder, "--out", edited).returncode == 0
    assert edited.read_text() == text


def test_a_file_that_is_no_baseline_is_neither_used_nor_overwritten(tmp_path, faulty):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    assert harness("baseline", faulty[0].folder, "--out", notes).returncode == 2
    assert run_with(tmp_path, [], "--baseline", notes).code == 2
    assert notes.read_text() == "mine"


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--fail-on-flaky"], 1)])
def test_a_flake_fails_the_run_only_on_request(tmp_path, flags, code):
    write_cases([mock.order(mock.WRONG_AT_FIRST)], tmp_path / "a.cases.json")
    done = run(
        tmp_path,
        "a.cases.json",
        "--device",
        "m",
        *flags,
        config="m: {backend: mock}",
        env=mock.installed(tmp_path),
    )
    assert (done.code, done.statuses) == (code, {"flaky": 1})
    assert "attempt 2 passed, but the first was a fail: " in done.results[0]["message"]
