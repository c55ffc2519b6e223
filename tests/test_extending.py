"""The backend of docs/api.md, installed as a distribution, works as that page says."""

import shutil
import tomllib

import pytest

from tests.support import manual
from tests.support.cli import ROOT, Finished, harness, run

GUIDE = ROOT / "docs" / "api.md"


def install(project, site):
    """Leaves what pip would, without the network."""
    declared = tomllib.loads((project / "pyproject.toml").read_text())["project"]
    package, version = declared["name"].replace("-", "_"), declared["version"]
    shutil.copytree(project / package, site / package)
    info = site / f"{package}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {declared['name']}\nVersion: {version}\n")
    lines = []
    for group, points in declared["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {value}" for name, value in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


@pytest.fixture
def env(tmp_path):
    manual.write_files(GUIDE, tmp_path)
    install(tmp_path / "my-backend", tmp_path / "site")
    return {"PYTHONPATH": f"{tmp_path / 'site'}:{ROOT}"}


def test_the_guides_commands_show_it_and_run_it(tmp_path, env):
    (block,) = (each for each in manual.blocks(GUIDE) if each.language == "sh")
    shown, ran = (harness(*words, cwd=tmp_path, env=env) for words in manual.harness_commands(block.text))
    assert (shown.returncode, ran.returncode) == (0, 0), shown.stderr + ran.stderr
    assert "mine ready my driver (CPU)" in " ".join(shown.stdout.split())
    finished = Finished(0, "", "", tmp_path / "first")
    assert set(finished.statuses) == {"pass", "unsupported"}
    assert {result["type"] for result in finished.with_status("pass")} == {"float32", "relaxed"}
    assert finished.run["devices"]["mine"]["details"] == {"build": "1.0"}


def test_its_own_key_reaches_it_and_its_failures_are_diagnosed(tmp_path, env):
    finished = run(tmp_path, ROOT / "specs/functions.mod.py", "-k", "ABS", "--device", "mine-half", env=env)
    assert finished.code == 1
    assert {result["diagnosis"][0] for result in finished.with_status("fail")} == {"hidden-fp16"}


def test_without_the_package_the_entry_is_explained(tmp_path, env):
    done = harness("run", "--device", "mine", cwd=tmp_path)
    assert (done.returncode, 'devices.yaml:2: unknown backend "mine"' in done.stderr) == (2, True)
