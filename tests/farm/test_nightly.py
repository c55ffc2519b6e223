"""The nightly workflow's own shell steps, run here on two shards."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.cli import ROOT, harness, write_spec

JOBS = yaml.safe_load((ROOT / ".github" / "workflows" / "nightly.yml").read_text())["jobs"]
STEPS = {step["name"]: step["run"] for job in JOBS.values() for step in job["steps"] if "run" in step}
# The specs are at hand, and nothing is gained by waiting.
PRELUDE = f"""
harness() {{ if [ "$1" = download ]; then echo specs; else '{sys.executable}' -m harness "$@"; fi; }}
sleep() {{ :; }}
"""
LOOSE = "devices: {d: {backend: reference, tolerances: {operation: MAXIMUM, atol: 3, reason: r}}}"


def is_green(home, after_shard=lambda index: None):
    outputs = home / "outputs"
    shutil.rmtree(home / "nightly" / "shards", ignore_errors=True)
    shutil.rmtree(home / "nightly" / "merged", ignore_errors=True)
    outputs.write_text("")

    def step(name, **more):
        env = {**os.environ, "DEVICES": "d", "RUNNER_TEMP": str(home), "GITHUB_OUTPUT": str(outputs), **more}
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", PRELUDE + STEPS[name]], cwd=home, env=env
        ).returncode

    codes = []
    for index in "01":
        codes.append(step("Run the shard", INDEX=index, COUNT="2"))
        shutil.move(home / "nightly" / "shard", home / "nightly" / "shards" / index)
        after_shard(index)
    if not (code := step("Merge")):
        code = step("Compare with earlier nights")
    said = dict(line.split("=") for line in outputs.read_text().splitlines())
    return not any([*codes, code, step("Verdict", CODE=said["code"], DIFF=said.get("diff", ""))])


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    home = tmp_path_factory.mktemp("nightly")
    (home / "devices.yaml").write_text("devices: {d: {backend: reference}}")
    for name in ("a", "b", "c", "d", "v2/pool"):
        write_spec(home / "specs" / f"{name}.mod.py")
    write_spec(home / "specs" / "pool.mod.py", (5, 99))
    harness("run", "specs", "--device", "d", "--out", "first", cwd=home)
    harness("baseline", "first", "--out", "baselines/nightly.txt", cwd=home)
    assert is_green(home)
    assert "exit code 0" in (home / "nightly" / "shards" / "0" / "harness.log").read_text()
    return home


def cut(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))


@pytest.mark.parametrize(
    ("before", "between"),
    [
        (lambda home: write_spec(home / "specs" / "v2" / "pool.mod.py", (5, 99)), None),
        (lambda home: (home / "specs" / "more").symlink_to("nowhere"), None),
        (lambda home: (home / "specs" / "pool.mod.py").unlink(), None),
        (lambda home: (home / "devices.yaml").write_text(LOOSE), None),
        (None, lambda home: (home / "devices.yaml").write_text(LOOSE)),
        (None, lambda home: cut(home / "nightly" / "shards" / "0" / "results.jsonl")),
    ],
    ids=["namesake", "dangling link", "entry not run", "new tolerance", "unlike shards", "cut shard"],
)
def test_it_goes_red(tmp_path, first_night, before, between):
    home = shutil.copytree(first_night, tmp_path / "home")
    if before:
        before(home)
    assert not is_green(home, lambda index: between and index == "0" and between(home))
