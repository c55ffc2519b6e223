from pathlib import Path

import pytest

from harness.loading.sources import find_sources


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [
        "a/x.mod.py",
        "a/deep/y.cases.json.gz",
        "a/notes.txt",
        "b/x.mod.py",
        "a/.git/z.mod.py",
        "a/._x.mod.py",
    ]
    files += ["a/old/run.json", "a/old/results.jsonl", "a/old/failures/case.cases.json.gz", "empty/notes.txt"]
    for name in files:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("a/deep/loop").symlink_to("..")


def specs(*paths):
    sources, problems = find_sources([Path(path) for path in paths])
    return [source.spec for source in sources], problems


def test_a_folder_is_searched_past_hidden_files_loops_and_run_folders(tree):
    assert specs("a") == (["x.mod.py", "deep/y.cases.json.gz"], [])


def test_a_file_counts_once(tree):
    assert specs("a/x.mod.py", "a", "a/../a/x.mod.py") == (["x.mod.py", "deep/y.cases.json.gz"], [])


def test_files_of_one_name_are_told_apart(tree):
    assert specs("a/x.mod.py", "b") == (["a/x.mod.py", "b/x.mod.py"], [])


def test_each_bad_path_is_named_and_the_rest_are_kept(tree):
    found, problems = specs("nowhere", "empty", "a/notes.txt", "b", "x" * 5000)
    assert found == ["x.mod.py"]
    assert problems[0] == "nowhere: no such file or folder"
    assert problems[1].startswith("empty: this folder holds no specs")
    assert problems[2].startswith("a/notes.txt: the harness reads specs")
    assert len(problems) == 4
