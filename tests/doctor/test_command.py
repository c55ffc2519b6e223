"""From `harness doctor` to a first result, by doing what it says."""

import json
import re

from tests.support.cli import HARNESS, write_spec
from tests.support.lab import needs_lab, run_in_lab

pytestmark = needs_lab

# Pastes the entries, runs the first command that it gives, and asks again.
FOLLOW = """
    harness doctor {flags} >first.txt
    sed -n '/^# Entries/,/^# End/p' first.txt >devices.yaml
    $(sed -n 's/.* Then: //p' first.txt | head -n 1) max.mod.py --out out >run.txt
    harness doctor >second.txt
"""


def follow(folder, flags, *lab):
    write_spec(folder / "max.mod.py")
    done = run_in_lab("set -e" + FOLLOW.format(flags=flags), *lab, cwd=folder)
    assert done.returncode == 0, done.stderr
    results = map(json.loads, (folder / "out/results.jsonl").read_text().splitlines())
    texts = [(folder / name).read_text() for name in ("first.txt", "second.txt")]
    return *texts, [(result["device"], result["status"]) for result in results]


def test_a_phone_with_a_driver_and_one_without(tmp_path):
    lab = ["--phones", "2", "--model", "1:Lab [one]", "--model", "2:Other", "--devices", "2:none"]
    first, second, results = follow(tmp_path, "", *lab)
    assert results == [("lab-one-nnapi", "pass")]
    assert "lab-one-nnapi: NNAPI, with lab-npu" in first
    assert "It has no NNAPI driver but the CPU's. Use other-gpu instead." in first
    assert "# Entries" not in second
    assert re.search(r"For Other \(.*\), save the files that it needs under ", second)


def test_a_board_that_has_no_entry(tmp_path):
    first, second, results = follow(tmp_path, "--ssh board1", "--phones", "0", "--boards", "1")
    assert [status for _, status in results] == ["pass"]
    assert "no NPU stack was found" in first
    assert "no NPU stack was found" in second
    assert "Then:" not in second


def test_a_board_that_cannot_be_reached_is_an_error(tmp_path):
    done = run_in_lab([*HARNESS, "doctor", "--ssh=-oProxyCommand=touch ran"], "--phones", "0", cwd=tmp_path)
    assert done.returncode == 2
    assert '--ssh: "-oProxyCommand=touch ran" in "ssh" cannot name a host' in done.stdout
    assert not (tmp_path / "ran").exists()
