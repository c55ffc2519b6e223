"""Four phones or boards, seeded mishaps, and a run that must come out as the clean one did."""

import json
import os
import queue
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import pytest

from scripts.virtual_lab.mishaps import MISHAPS, Victim, mishaps_of
from scripts.virtual_lab.options import Board, Machine, Phone
from tests.support.boards import running, ssh
from tests.support.cli import HARNESS, Finished, call_in_lab
from tests.support.corpus import VECTORS, needs_vectors
from tests.support.lab import needs_lab

pytestmark = needs_lab

MACHINES = 4
# The mishaps that may cost the case under way, and what it must then say. No other may cost anything.
COSTS = {
    "kill-worker": ("crash", "was killed by SIGKILL"),
    "kill-driver": ("crash", "the driver died"),
    "hang-driver": ("timeout", "no answer within"),
}
# The record trails the machine by at most a lane's longest turn.
LAG = 65


@dataclass(frozen=True)
class Soak:
    cases: tuple[Path | str, ...]  # the arguments that choose them
    mishaps: int
    span: float  # the part of the run in which they start
    deadline: float
    drag: float  # added to each case, so that a small suite outlasts its mishaps
    kind: type[Machine] = Phone

    @property
    def machines(self):
        return [self.kind(number, "") for number in range(1, MACHINES + 1)]


SOAKS = {
    "short": Soak(("-k", "not sweep"), len(mishaps_of(Phone(1, ""))), span=0.5, deadline=4, drag=0.12),
    "full": Soak((VECTORS,), 100, span=0.9, deadline=20, drag=0),
    "short on boards": Soak(
        ("-k", "add and not sweep"), len(mishaps_of(Board(1, ""))), span=0.3, deadline=4, drag=0.7, kind=Board
    ),
    "full on boards": Soak((VECTORS,), 100, span=0.9, deadline=20, drag=0, kind=Board),
}
BOARDS = ("--phones", 0, "--boards", MACHINES)


def start(soak, folder, name):
    way = "adb: {}" if soak.kind is Phone else f"ssh: {[board.address for board in soak.machines]}"
    (folder / "devices.yaml").write_text(
        f"devices:\n  rack: {{backend: nnapi, {way}, link_timeout: {soak.deadline * 0.75}, "
        f"compile_timeout: {soak.deadline}, execute_timeout: {soak.deadline}, recovery_timeout: 60}}"
    )
    command = [*HARNESS, "run", *soak.cases, "--device", "rack", "--out", name]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)


def recorded(folder):
    results = folder / "results.jsonl"
    return results.read_bytes().count(b"\n") if results.exists() else 0


def torment(soak, seed, process, folder, cases):
    """Returns (mishap, serial, results before, results after) for each. A machine suffers one at a time."""
    rng = random.Random(seed)
    kinds = list(islice(cycle(mishaps_of(soak.machines[0])), soak.mishaps))
    rng.shuffle(kinds)
    moments = sorted(rng.randrange(1, int(cases * soak.span)) for _ in kinds)
    idle = queue.Queue()
    for machine in rng.sample(soak.machines, MACHINES):
        idle.put(machine)

    def inject(kind, machine, seconds):
        try:
            before = recorded(folder)
            assert before < cases, f"the run ended before {kind}"
            MISHAPS[kind](Victim(Path(os.environ["LAB_DIR"]), machine), seconds)
            return kind, machine.address, before, recorded(folder)
        finally:
            idle.put(machine)

    with ThreadPoolExecutor(MACHINES) as pool:
        injected = []
        for number, (kind, moment) in enumerate(zip(kinds, moments, strict=True)):
            while recorded(folder) < moment and process.poll() is None:
                time.sleep(0.05)
            # A hang and the first of each kind outlast the deadlines. Most others are over in time.
            outlasts = kind == "hang-driver" or kinds.index(kind) == number or rng.random() < 0.2
            seconds = soak.deadline * 1.5 if outlasts else rng.uniform(0.2, 3)
            injected.append(pool.submit(inject, kind, idle.get(), seconds))
    return [each.result() for each in injected]


def unexplained(results, clean, mishaps):
    """The results that differ from the clean run's, less one for each mishap that may cost a case."""
    unspent = [mishap for mishap in mishaps if mishap[0] in COSTS]
    for index, result in enumerate(results):
        if result["status"] == clean[result["spec"], result["case"]]:
            continue
        for kind, serial, began, ended in unspent:
            status, words = COSTS[kind]
            since = sum(earlier["serial"] == serial for earlier in results[ended:index])
            alike = (result["serial"], result["status"]) == (serial, status) and words in result["message"]
            if alike and began <= index and since <= LAG:
                unspent.remove((kind, serial, began, ended))
                break
        else:
            yield result


def leftovers(machine):
    if isinstance(machine, Board):
        return [line for line in ssh(machine.address, "ps").splitlines() if "npu-runner" in line]
    script = "ps -A -o ARGS; echo awake=$(settings get global stay_on_while_plugged_in)"
    command = ["adb", "-s", machine.address, "shell", script]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return [line for line in lines if line == "awake=7" or "npu-runner" in line or "logcat" in line]


def soak_in_lab(name, seed, folder):
    soak, folder = SOAKS[name], Path(folder)
    times = [time.monotonic()]
    assert start(replace(soak, deadline=300), folder, "clean").wait() in (0, 1)
    clean = {(r["spec"], r["case"]): r["status"] for r in Finished(0, "", "", folder / "clean").results}
    if soak.drag:
        subprocess.run(["labctl", "--driver", f"slow,seconds={soak.drag}"], check=True)
    times.append(time.monotonic())
    with start(soak, folder, "soaked") as process:
        mishaps = torment(soak, int(seed), process, folder / "soaked", len(clean))
    times.append(time.monotonic())
    soaked = Finished(process.returncode, "", "", folder / "soaked")
    results = soaked.results
    figures = {
        "seconds": [round(times[1] - times[0]), round(times[2] - times[1])],
        "clean": Counter(clean.values()),
        "soaked": soaked.statuses,
        "by machine": Counter(result["serial"] for result in results),
        "warnings": [problem["message"] for problem in soaked.run["problems"]],
        "mishaps": mishaps,
    }
    (folder / "figures.json").write_text(json.dumps(figures))

    assert Counter((result["spec"], result["case"]) for result in results) == Counter(clean.keys())
    assert not (wrong := list(unexplained(results, clean, mishaps))), (wrong, figures)
    assert soaked.code in (0, 1)
    assert len(figures["by machine"]) == MACHINES
    for _ in range(100):
        if not (left := [line for machine in soak.machines for line in leftovers(machine)]):
            break
    assert not left
    assert not running("ssh")


def test_the_bundled_suite_through_one_mishap_of_each_kind(tmp_path):
    seed = os.environ.get("NPU_HARNESS_SOAK", 1)
    call_in_lab(soak_in_lab, "--phones", MACHINES, arguments=["short", seed, tmp_path])


def test_boards_through_one_mishap_of_each_kind(tmp_path):
    seed = os.environ.get("NPU_HARNESS_SOAK", 1)
    call_in_lab(soak_in_lab, *BOARDS, arguments=["short on boards", seed, tmp_path])


@needs_vectors
@pytest.mark.skipif("NPU_HARNESS_SOAK" not in os.environ, reason="set NPU_HARNESS_SOAK to a seed")
@pytest.mark.parametrize(
    ("name", "lab"), [("full", ("--phones", MACHINES)), ("full on boards", BOARDS)], ids=["phones", "boards"]
)
def test_the_cts_vectors_through_a_hundred_mishaps(name, lab, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.lab._DEADLINE", 3600)
    call_in_lab(soak_in_lab, *lab, arguments=[name, os.environ["NPU_HARNESS_SOAK"], tmp_path])
    print((tmp_path / "figures.json").read_text())
