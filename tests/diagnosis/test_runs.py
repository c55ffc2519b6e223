"""Diagnoses in run folders, as a user meets them."""

import pytest
from msgspec.structs import replace

from harness.formats.cases import write_cases
from harness.ir.signature import F32
from tests.support.cli import Finished, harness, run
from tests.support.faults import chain, shuffled_again
from tests.support.generators import Draw
from tests.support.lab import needs_lab

CONFIG = "d: {backend: reference, rounding: ideal, faults: [channel-tail]}"


@pytest.fixture
def cases(tmp_path):
    """With 3 channels the whole output is zero, which says little. With 5 the fault is plain."""
    named = [
        replace(shuffled_again(chain(Draw(0), ["SUB"], F32, (1, 4, 4, n))), name=f"c{n}") for n in (3, 4, 5)
    ]
    write_cases(named, tmp_path / "sub.cases.json")
    return tmp_path / "sub.cases.json"


def diagnoses(finished):
    return sorted((r["case"], r.get("diagnosis"), r.get("evidence")) for r in finished.results)


def test_a_run_its_shards_and_a_resumed_run_give_one_answer(tmp_path, cases):
    whole = run(tmp_path, cases, "--device", "d", config=CONFIG)
    assert [names for _, names, _ in diagnoses(whole)] == [["channel-tail"], None, ["channel-tail"]]
    assert "diagnosis: channel-tail: the reference with this fault reproduces" in whole.stdout

    shards = [run(tmp_path, cases, "--device", "d", "--shard", f"{i}/3") for i in (1, 2, 3)]
    assert sorted(row[:2] for shard in shards for row in diagnoses(shard))[0] == ("c3", None)
    harness("merge", *(shard.folder for shard in shards), "--out", tmp_path / "merged")
    assert diagnoses(Finished(1, "", "", tmp_path / "merged")) == diagnoses(whole)

    before, lines = diagnoses(whole), whole.folder / "results.jsonl"
    lines.write_text("".join(line for line in lines.read_text().splitlines(True) if '"c3"' not in line))
    harness("run", "--resume", whole.folder, cwd=tmp_path)
    assert diagnoses(whole) == before


@needs_lab
def test_a_stale_output_behind_the_labs_driver_fails_again_and_is_named(tmp_path, cases):
    done = run(tmp_path, cases, "--device", "pixel", lab=["--driver", "fault,name=stale-output@SUB"])
    assert [(r["status"], r["diagnosis"]) for r in done.results] == [("fail", ["stale-output"])] * 3
    assert all(r["message"].startswith("input set 2 of 2") for r in done.results)
