import json
import resource
import signal
import subprocess

import pytest

from harness.formats.cases import write_cases
from tests.support import mock_backend as mock
from tests.support.cli import HARNESS, Finished, harness, run, write_spec


def resume(folder, *flags, **arguments):
    done = harness("run", "--resume", folder, *flags, **arguments)
    return Finished(done.returncode, done.stdout, done.stderr, folder)


def test_after_sigkill_it_runs_just_what_is_missing_from_any_folder(tmp_path):
    write_cases([mock.order(mock.SLOW, f"c{i}") for i in range(40)], tmp_path / "a.cases.json")
    (tmp_path / "devices.yaml").write_text("devices: {m: {backend: mock}}")
    environment, results = mock.installed(tmp_path), tmp_path / "out" / "results.jsonl"
    command = [*HARNESS, "run", "a.cases.json", "--device", "m", "-j", "1", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as process:
        while not results.exists() or not results.read_text():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
        process.send_signal(signal.SIGSTOP)  # so that it is still going when the second run tries
        assert "in use by a run that is still going" in resume(results.parent, env=environment).stderr
        process.kill()
    before = results.read_text()
    results.write_text(before + '{"spec": "a.cas')
    done = resume(results.parent, cwd="/", env=environment)
    assert (done.code, done.statuses) == (0, {"pass": 40})
    assert 0 < len(before) < len(results.read_text())
    assert results.read_text().startswith(before)
    assert len({result["case"] for result in done.results}) == 40


def test_after_a_full_disk(tmp_path):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8_000, 8_000))

    specs = [write_spec(tmp_path / "specs" / f"s{i}.mod.py") for i in range(12)]
    names = [f"d{i}" for i in range(5)]
    (tmp_path / "devices.yaml").write_text(
        f"devices: {json.dumps({n: {'backend': 'reference'} for n in names})}"
    )
    command = [*HARNESS, "run", "specs", "--device", ",".join(names), "--out", "out"]
    full = subprocess.run(command, cwd=tmp_path, preexec_fn=fill_up, capture_output=True, text=True)
    assert full.returncode == 3
    assert "Traceback" not in full.stderr
    assert (tmp_path / "out" / "results.jsonl").read_text().endswith("\n")
    done = resume(tmp_path / "out")
    assert (done.code, done.statuses) == (0, {"pass": len(specs) * len(names)})


@pytest.fixture
def unfinished(tmp_path):
    """A run whose one case failed, and whose other was lost."""
    write_spec(tmp_path / "specs" / "bad.mod.py", [5, 99])
    write_spec(tmp_path / "specs" / "good.mod.py")
    done = run(tmp_path, "specs", "--device", "d", config="d: {backend: reference}")
    results = done.folder / "results.jsonl"
    results.write_text(results.read_text().replace('"status":"pass"', '"status":"lost"'))
    return done.folder


def test_lost_cases_run_again_and_earlier_failures_still_count(unfinished):
    done = resume(unfinished, "-j", "1")
    assert done.code == 1
    assert sorted(result["status"] for result in done.results) == ["fail", "lost", "pass"]
    assert done.results[-1]["case"] == "good"
    assert resume(unfinished).results == done.results


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (
            "specs/good.mod.py",
            "# edited",
            "the specs have changed since the run started (changed: good.mod.py)",
        ),
        ("specs/more.mod.py", "", "(new: more.mod.py)"),
        (
            "devices.yaml",
            "devices: {d: {backend: reference, rounding: ideal}}",
            'rounding was "double" and is now "ideal"',
        ),
    ],
)
def test_it_refuses_when_the_specs_or_the_device_changed(tmp_path, unfinished, file, text, message):
    before = {path.name: path.read_bytes() for path in unfinished.iterdir() if path.is_file()}
    (tmp_path / file).write_text(text)
    done = resume(unfinished)
    assert done.code == 2
    assert message in done.stderr
    assert {path.name: path.read_bytes() for path in unfinished.iterdir() if path.is_file()} == before


def test_it_takes_no_other_selection_and_needs_a_run_folder(tmp_path, unfinished):
    assert "only -j and --spec-timeout" in resume(unfinished, "-k", "good").stderr
    assert "is not a run folder" in resume(tmp_path).stderr
