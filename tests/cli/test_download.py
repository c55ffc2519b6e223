import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cli import main
from harness.loading import aosp
from tests.support.cli import harness, write_spec

SPECS = "runtime/test/specs"


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@invalid", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class Origin:
    def __init__(self, path):
        self.path = path
        (path / "driver").mkdir(parents=True)
        (path / "driver/large.so").write_text("not wanted")
        git(path, "init", "--initial-branch=main")
        git(path, "config", "uploadpack.allowFilter", "true")
        self.first, self.second = self.add("first"), self.add("second")

    def add(self, name):
        write_spec(self.path / SPECS / f"V1_2/{name}.mod.py")
        git(self.path, "add", ".")
        git(self.path, "commit", "-m", name)
        return git(self.path, "rev-parse", "HEAD")

    def lose(self, file):
        blob = git(self.path, "rev-parse", f"HEAD:{file}")
        (self.path / ".git/objects" / blob[:2] / blob[2:]).unlink()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Where downloads land. git can reach nothing but folders."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setattr(aosp, "DEFAULT_URL", str(tmp_path / "origin"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my cache/npu-harness/aosp"


@pytest.fixture
def origin(tmp_path, home):
    return Origin(tmp_path / "origin")


@pytest.fixture
def download(capsys):
    def call(*arguments):
        code = main(["download", "aosp", *map(str, arguments)])
        return code, "".join(capsys.readouterr())

    return call


def held(home):
    return {
        folder.name: sorted(file.name for file in folder.rglob("*") if file.is_file())
        for folder in home.glob("*")
        if folder.is_dir()
    }


@pytest.mark.parametrize("protocol", [0, 2])
def test_it_brings_the_pinned_commit_once(origin, home, download, monkeypatch, tmp_path, protocol):
    (tmp_path / "gitconfig").write_text(f"[protocol]\nversion = {protocol}\n[core]\nautocrlf = true\n")
    if protocol == 0:  # an old server, which has no filters either
        git(origin.path, "config", "uploadpack.allowFilter", "false")
    monkeypatch.setattr(aosp, "PINNED_COMMIT", origin.first)
    code, said = download()
    assert code == 0 and f"Downloaded 1 spec of {origin.first} (the pinned commit)" in said
    assert held(home) == {origin.first: ["first.mod.py"]}
    assert b"\r" not in (home / origin.first / "V1_2/first.mod.py").read_bytes()

    monkeypatch.setenv("PATH", "")
    code, said = download()
    assert code == 0 and said.startswith("The cache already holds 1 spec")


def test_the_command_that_it_prints_runs_the_specs(origin, download):
    _, said = download("--from", origin.path.as_uri())
    words = shlex.split(said.partition("Run them with:\n")[2].splitlines()[0])
    assert words[:2] == ["harness", "run"]
    assert harness(*words[1:], "--out", "out").returncode == 0
    assert (origin.path.parent / "out/results.jsonl").read_text().count('"status":"pass"') == 2


def test_a_fork_without_the_pinned_commit_gives_its_head_and_says_so(origin, home, download):
    code, said = download("--from", "origin")
    assert code == 0 and "lacks the pinned commit" in said
    assert f"2 specs of {origin.second} (not the pinned commit)" in said
    assert "already holds" in download("--from", "origin")[1]
    third = origin.add("third")
    assert f"Downloaded 3 specs of {third}" in download("--from", "origin")[1]
    assert held(home).keys() == {origin.second, third}


@pytest.mark.parametrize("arguments", [[], ["--from=origin", "--commit", "1" * 40], ["--commit=absent"]])
def test_nothing_else_stands_in_for_a_missing_commit(origin, home, download, arguments):
    code, said = download(*arguments)
    assert (code, held(home)) == (2, {}) and "give --commit a full 40-digit id" in said


def test_a_commit_can_be_an_id_a_branch_or_a_tag(origin, home, download):
    git(origin.path, "tag", "-a", "-m", "old", "v1", origin.first)
    for name, commit in (("v1", origin.first), ("main", origin.second), (origin.first.upper(), origin.first)):
        code, said = download("--from", origin.path, "--commit", name)
        assert code == 0 and f" of {commit} " in said


def test_it_fetches_no_file_but_the_specs(origin, home, download):
    origin.lose("driver/large.so")
    assert download("--from", origin.path)[0] == 0
    assert held(home) == {origin.second: ["first.mod.py", "second.mod.py"]}


def test_a_failure_half_way_leaves_nothing(origin, home, download):
    origin.lose(f"{SPECS}/V1_2/second.mod.py")
    code, said = download("--from", origin.path)
    assert (code, held(home)) == (2, {}) and "Nothing was kept" in said


def test_it_clears_up_after_a_killed_download_and_refills_an_emptied_folder(origin, home, download):
    write_spec(home / ".partial-killed/half.mod.py")
    (home / origin.second / "V1_2").mkdir(parents=True)
    assert download("--from", origin.path)[0] == 0
    assert held(home) == {origin.second: ["first.mod.py", "second.mod.py"]}


def test_runs_at_once_download_once(origin, home):
    words = "download", "aosp", "--from", origin.path, "--commit", origin.second, "--print-path"
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: harness(*words), range(3)))
    assert {(run.returncode, run.stdout) for run in runs} == {(0, f"{home / origin.second}\n")}
    assert sum("Fetching" in run.stderr for run in runs) == 1


def test_a_word_that_starts_with_a_dash_is_never_a_flag_of_git(origin, home, download):
    assert download("--from=--upload-pack=true:x") == (
        2,
        '--from: "--upload-pack=true:x" is neither a git URL nor a folder that exists\n',
    )
    assert "is not a commit id" in download("--from=origin", "--commit=--all")[1]
    origin.path.rename("-o; $(x)")
    assert download("--from=-o; $(x)")[0] == 0


def test_a_link_is_not_followed_and_the_callers_repository_is_left_alone(origin, home, download, monkeypatch):
    (origin.path / SPECS / "outside").symlink_to("/")
    head = origin.add("third")
    monkeypatch.setenv("GIT_DIR", str(origin.path / ".git"))
    assert download("--from", origin.path)[0] == 0
    assert not (home / head / "outside").is_symlink()
    assert git(origin.path, "remote") == ""


def test_each_obstacle_is_named(origin, home, download, monkeypatch, tmp_path):
    assert "does not appear to be a git repository" in download("--from", origin.path / "driver")[1]
    git(origin.path, "rm", "-r", "runtime")
    git(origin.path, "commit", "-m", "empty")
    assert f"has no specs in {SPECS}" in download("--from", origin.path)[1]
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.devnull)
        code, said = download("--from", origin.path)
    assert (code, held(home)) == (2, {}) and "install git" in said
    shutil.rmtree(home)
    home.touch()
    assert "XDG_CACHE_HOME moves the cache" in download("--from", origin.path)[1]
