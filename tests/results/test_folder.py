import numpy as np
import pytest

from harness.errors import InputError
from harness.judge import Status
from harness.results.folder import RunFolder
from harness.results.records import Result
from tests.support.mock_backend import order

# Format version 1, which every later release must still read.
RUN_1 = """{"format_version": 1, "command": ["harness", "run"], "versions": {"npu-harness": "0.1.0"},
 "tolerance": "cts", "started": "2026-12-25T12:00:00+00:00", "finished": "2026-12-25T12:00:02+00:00",
 "devices": {"pixel": {"backend": "nnapi", "driver": "npu", "type": "accelerator", "simulated": true,
                       "details": {"model": "Pixel Lab"}}},
 "problems": [{"message": "a.mod.py:1: bad", "exit_code": 2}], "selected_cases": 1, "exit_code": 2}"""
RESULT_1 = (
    '{"spec":"b.mod.py","case":"b","device":"pixel","status":"pass","message":"BAD_DATA","operations":["ADD"],'
    '"type":"uint8","rejected_at":"build","simulated":true,"serial":"1","compile_ms":2.4,"execute_ms":1}\n'
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run.json").write_text(RUN_1)
    (tmp_path / "results.jsonl").write_text(RESULT_1)
    return RunFolder(tmp_path)


def test_reads_version_1(folder):
    run, (result,) = folder.read_run(), folder.read_results()
    assert str(run.devices["pixel"]) == "npu (accelerator, simulated) on Pixel Lab"
    assert (run.exit_code, run.problems[0].message) == (2, "a.mod.py:1: bad")
    assert (result.status, result.rejected_at, result.operations) == ("pass", "build", ("ADD",))


def test_a_newer_version_is_refused(folder):
    folder.write("run.json", b'{"format_version": 2}')
    with pytest.raises(InputError, match="upgrade npu-harness"):
        folder.read_run()


def test_the_last_whole_line_counts(folder):
    folder.claim()
    folder.append(Result("b.mod.py", "b", "pixel", Status.FAIL))
    with (folder.path / "results.jsonl").open("a") as file:
        file.write(RESULT_1[:40])
    assert [result.status for result in folder.read_results()] == ["fail"]


def test_a_damaged_line_in_the_middle_is_an_error(folder):
    folder.write("results.jsonl", f"{{\n{RESULT_1}".encode())
    with pytest.raises(InputError, match=r"results\.jsonl:1: it is damaged"):
        folder.read_results()


def test_names_never_become_a_path_outside_the_folder_or_one_anothers(folder):
    names = ["../../x", "..", "/etc/x", "a/b", "a_b", "x" * 999, "\0"]
    kept = {
        folder.keep_failure(("s", name, name, "sync"), order(0, name), [np.zeros(1)], "log") for name in names
    }
    assert len(kept) == len(names)
    assert all((folder.path / each).resolve().parents[1] == folder.path / "failures" for each in kept)


def test_runs_in_the_same_second_get_a_folder_each(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    assert len({RunFolder.create(None, folder.read_run()).path for _ in range(3)}) == 3


def test_lines_that_an_editor_ran_together_are_not_taken_for_one_that_was_cut_short(folder):
    content = (RESULT_1 * 2).replace("\n", "\r").encode()
    folder.write("results.jsonl", content)
    for action in (folder.read_results, folder.claim):
        with pytest.raises(InputError, match="it is damaged"):
            action()
    assert (folder.path / "results.jsonl").read_bytes() == content
