import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from harness._pytest import collection
from harness._pytest.item import CaseItem
from harness.backends import Backend, Ending, Identity, Outcome
from harness.backends.base import Target
from harness.engine.session import DeviceSession, Rules
from harness.errors import DeviceError
from tests.support import mock_backend
from tests.support.cli import ROOT, harness, run, write_spec
from tests.support.lab import needs_lab, run_in_lab
from tests.support.models import write_model

PLUGIN = "harness.pytest_plugin"
WRONG = (5, 99)
BASELINE = "# npu-harness baseline, format 1\n"


@dataclass
class Session:
    code: int
    output: str
    tests: dict  # the JUnit elements, by name

    @property
    def outcomes(self):
        kinds = {"failure": "failed", "error": "error", "pytest.skip": "skipped", "pytest.xfail": "xfailed"}
        return {
            name: next(filter(None, (kinds.get(each.get("type", each.tag)) for each in test)), "passed")
            for name, test in self.tests.items()
        }

    def properties(self, name):
        path = f"properties/property[@name='{name}']"
        return {key: each.get("value") for key, test in self.tests.items() for each in test.findall(path)}


@pytest.fixture
def session(tmp_path):
    """Runs pytest in the test's folder, in the same way whether or not the plug-in is installed."""

    def call(*arguments, lab=None, env=None):
        junit = tmp_path / "junit.xml"
        junit.unlink(missing_ok=True)
        plugins = ["-p", PLUGIN] + ["-p", "xdist.plugin"] * ("-n" in arguments)
        command = [sys.executable, "-m", "pytest", *plugins, "-ra", f"--junitxml={junit}", *arguments]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "COLUMNS": "200", **(env or {})}
        if lab is None:
            done = subprocess.run(
                command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=600
            )
        else:
            done = run_in_lab(command, *lab, cwd=tmp_path, env=env)
        output = done.stdout + done.stderr
        assert "Traceback" not in output and "INTERNALERROR" not in output, output
        tests = ElementTree.parse(junit).iter("testcase") if junit.exists() else ()
        return Session(done.returncode, output, {test.get("name"): test for test in tests})

    return call


def test_the_entry_point_is_named_so_that_loading_it_twice_is_harmless():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["pytest11"] == {PLUGIN: PLUGIN}


def test_workers_give_the_statuses_of_harness_run(tmp_path, session):
    write_spec(tmp_path / "specs/good.mod.py")
    write_spec(tmp_path / "specs/near.mod.py", (5, 21))
    write_spec(tmp_path / "specs/old/test_wrong.mod.py", WRONG)
    harness("export", write_spec(tmp_path / "packed.mod.py"), "--out", tmp_path / "specs")
    (tmp_path / "specs/bad.mod.py").write_text("\nInpt('a')\n")
    flags = "specs", "--device", "reference,picky", "--tolerance", "exact", "--modes", "sync,burst"
    ran = run(
        tmp_path, *flags, config='picky: {backend: reference, skips: [{pattern: "old/*", reason: why}]}'
    )
    tested = session(*flags, "-n", "2")

    names = {"sync": "{case}[{device}]", "burst": "{case}[{device}-burst]"}
    assert tested.properties("status") == {names[r["mode"]].format(**r): r["status"] for r in ran.results}
    assert tested.code == 1
    assert {name: outcome for name, outcome in tested.outcomes.items() if "picky]" in name} == {
        "good[picky]": "passed",
        "near[picky]": "failed",
        "packed[picky]": "passed",
        "test_wrong[picky]": "skipped",
    }
    assert Counter(tested.outcomes.values())["error"] == 1
    for message in (ran.run["problems"][0]["message"], *(r["message"] for r in ran.with_status("fail"))):
        assert message in tested.output


def test_a_spec_that_is_given_directly_never_runs_in_pytest(tmp_path, session):
    write_spec(tmp_path / "good.mod.py")
    write_spec(tmp_path / "other.mod.py")
    (tmp_path / "test_fatal.mod.py").write_text("import os\nos.kill(os.getpid(), 9)\n")
    paths = "test_fatal.mod.py", "good.mod.py::good[reference]", "other.mod.py"
    tested = session(*paths, "--device=reference", "-k", "maximum and not other", "--doctest-modules")
    assert tested.code == 1 and "1 passed, 1 deselected, 1 error" in tested.output
    assert "test_fatal.mod.py: the process that loads it was killed by SIGKILL" in tested.output
    assert "a spec needs a device to run on" in session("good.mod.py").output


def test_a_baseline_gives_expected_failures_and_every_change_fails(tmp_path, session):
    for name in ("steady", "fixed", "dropped", "absent"):
        write_spec(tmp_path / f"{name}.mod.py")
    for name in ("known", "broken"):
        write_spec(tmp_path / f"{name}.mod.py", WRONG)
    (tmp_path / "rack.yaml").write_text(
        "devices: {d: {backend: reference, skips: [{pattern: [dropped, absent], reason: why}]}}"
    )
    (tmp_path / "known.txt").write_text(f"{BASELINE}known d fail # bug 7\nfixed d fail\nabsent d skip\n")
    flags = "--device", "d", "--config", "rack.yaml", "--baseline", "known.txt"
    tested = session(*flags)
    assert tested.outcomes == {
        "steady[d]": "passed",
        "known[d]": "xfailed",
        "absent[d]": "skipped",
        "fixed[d]": "failed",
        "dropped[d]": "failed",
        "broken[d]": "failed",
    }
    for words in ("bug 7", "fix: the baseline expects fail", "dropped: the baseline", "regression: the"):
        assert words in tested.output
    assert session(*flags, "known.mod.py", "steady.mod.py").code == 0


def test_a_failure_has_its_diagnosis(tmp_path, session):
    shutil.copy(ROOT / "tests/data/released/specs/pool.mod.py", tmp_path)
    tested = session("--device=faulty")
    assert tested.outcomes == {"pool_same[faulty]": "failed", "pool_valid[faulty]": "passed"}
    assert "diagnosis: pool-divisor-counts-padding: the reference with this fault" in tested.output


def test_models_are_collected_only_from_paths_that_are_given(tmp_path, session):
    write_spec(tmp_path / "good.mod.py")
    (tmp_path / "saved_model.pb").write_text("the project's own")
    (tmp_path / "models").mkdir()
    write_model(tmp_path / "models")
    assert session("--device=reference").outcomes == {"good[reference]": "passed"}
    tested = session("--device=reference", "models")
    assert (tested.code, tested.outcomes["net_whole[reference]"]) == (0, "passed")
    assert len(tested.outcomes) > 1, "each layer is a test too"


def test_a_device_that_proves_nothing_is_never_green(tmp_path, session):
    write_spec(tmp_path / "good.mod.py")
    (tmp_path / "devices.yaml").write_text(
        "devices:\n"
        "  idle: {backend: reference, skips: [{pattern: '*', reason: why}]}\n"
        "  marked: {backend: reference}\n"
        "  board: {backend: mock, opening: refuse}\n"
    )
    (tmp_path / "conftest.py").write_text(
        "def pytest_itemcollected(item):\n    if 'marked' in item.name: item.add_marker('skip')\n"
    )
    tested = session("--device", "reference,idle,marked")
    assert tested.code == 1 and "1 passed, 2 skipped, 1 error" in tested.output
    for name in ("idle", "marked"):
        assert f"{name}: it computed no valid case" in tested.output

    tested = session("--device", "board", env=mock_backend.installed(tmp_path))
    assert tested.code == 1 and "lost: the board is switched off" in tested.output

    (tmp_path / "test_plain.py").write_text("def test_plain(): pass\n")
    tested = session("--device", "reference", "test_plain.py")
    assert tested.code == 1 and "no case was selected" in tested.output


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--device=refrence", 'did you mean "reference"?'),
        ("--modes=brust", 'did you mean "burst"?'),
        ("--spec-timeout=0", '--spec-timeout: "0" is not a number of seconds'),
    ],
)
def test_a_wrong_flag_is_a_usage_error(session, flag, message):
    tested = session("--device=reference", flag)
    assert tested.code == pytest.ExitCode.USAGE_ERROR and message in tested.output


OWN_FLAGS = """
def pytest_addoption(parser):
    for name in ("device", "config", "baseline"):
        parser.addoption("--" + name, default="cpu")
"""
OWN_TEST = """
import sys

def test_own(request):
    assert request.config.getoption("device") == {device!r}
    assert request.config.getoption("baseline") == "cpu"
    if not request.config.getoption("harness_device"):
        loaded = {{name for name in sys.modules if name.startswith(("harness.", "numpy"))}}
        assert loaded == {{"harness.pytest_plugin"}}
"""


@pytest.mark.parametrize(
    ("owner", "arguments", "device"),
    [
        ("conftest.py", ["--device", "cuda", "--config=x"], "cuda"),
        ("tests/conftest.py", ["--device=reference"], "reference"),
        ("tests/deep/conftest.py", ["tests/deep", "--device", "cuda"], "cuda"),
        ("tests/deep/conftest.py", [], "cpu"),  # it is found only during collection
        ("theirs.py", ["-p", "theirs", "--device", "cuda"], "cuda"),
        ("conftest.py", ["--device", "cuda", "--harness-device", "reference"], "cuda"),
    ],
)
def test_a_project_keeps_its_own_flags(tmp_path, session, owner, arguments, device):
    write_spec(tmp_path / "tests/deep/good.mod.py")
    (tmp_path / owner).write_text(OWN_FLAGS)
    (tmp_path / "tests/deep/test_own.py").write_text(OWN_TEST.format(device=device))
    tested = session(*arguments)
    ours = {"good[reference]": "passed"} if "--harness-device" in arguments else {}
    assert (tested.code, tested.outcomes) == (0, {"test_own": "passed", **ours}), tested.output


@needs_lab
@pytest.mark.parametrize("phones", [1, 2])
def test_two_workers_share_the_phones(tmp_path, session, phones):
    for number in range(6):
        write_spec(tmp_path / f"case{number}.mod.py")
    tested = session("--device", "phone", "-n", "2", lab=["--phones", phones, "--devices", "one,two"])
    assert (tested.code, Counter(tested.outcomes.values())) == (0, {"passed": 12}), tested.output
    assert "case0[phone/two]" in tested.tests and "simulated" in tested.output


@needs_lab
def test_a_case_that_fails_once_is_flaky_and_a_missing_phone_is_an_error(tmp_path, session):
    write_spec(tmp_path / "good.mod.py")
    (tmp_path / "devices.yaml").write_text(
        "devices: {here: {backend: nnapi, adb: {}}, away: {backend: nnapi, adb: {model: Nokia}}}"
    )
    tested = session("--device", "here,away", lab=["--driver", "error,op=MAXIMUM,count=1"])
    assert tested.code == 1 and "1 error, 1 flaky" in tested.output, tested.output
    assert "FLAKY good.mod.py::good[here] - attempt 2 passed" in tested.output
    assert "away: no phone matches" in tested.output


class Phone(Backend):
    """Declines every job, or loses it once it is `gone`."""

    isolated = on_host = wanted_elsewhere = False
    gone = ""

    def __init__(self, name, events):
        self.name, self.events = name, events

    def __copy__(self):
        return self

    def open(self):
        self.events.append(f"open {self.name}")
        if self.name == "off":
            raise DeviceError("it is off")
        return Identity("mock", self.name, "accelerator")

    def run(self, job):
        return Outcome(Ending.LOST, self.gone) if self.gone else Outcome(Ending.DECLINED, self.name)

    def close(self):
        self.events.append(f"close {self.name}")


def seated(first, *peers):
    session = DeviceSession(Target("phone", first, peers), Rules())
    return session, lambda: session.check(mock_backend.order(0)).judgement.message


def test_a_phone_is_kept_until_it_is_wanted_and_has_had_its_turn(monkeypatch):
    events = []
    phone = Phone("a", events)
    session, examine = seated(phone)
    item = object.__new__(CaseItem)
    item.device = session
    plugin = collection.Collection(None)
    for now, wanted, kept in ((0, True, True), (4, True, True), (6, False, True), (6, True, False)):
        monkeypatch.setattr(collection, "time", SimpleNamespace(monotonic=lambda now=now: now))
        phone.wanted_elsewhere = wanted
        examine()
        plugin.pytest_runtest_teardown(item, item)
        assert events == (["open a"] if kept else ["open a", "close a"])
    phone.wanted_elsewhere = False
    examine()
    plugin.pytest_runtest_teardown(item, None)
    assert events == ["open a", "close a"] * 2


def test_a_lost_case_goes_to_a_peer_and_a_dead_column_is_not_tried_again():
    events = []
    first, second = Phone("a", events), Phone("b", events)
    _, examine = seated(first, second)
    first.gone = "unplugged"
    assert examine() == "b"
    assert "open b" in events and events.count("open a") == events.count("close a")
    second.gone = "unplugged"
    assert examine() == "unplugged"
    _, examine_off = seated(Phone("off", events))
    assert examine_off() == "it is off"
    events.clear()
    assert (examine(), examine_off(), events) == ("unplugged", "it is off", [])
