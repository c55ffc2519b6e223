import json
import shutil

import pytest

from harness import bundled
from tests.support.cli import Finished, harness, run

POOLS = bundled.SPECS / "average_pool_2d.mod.py", bundled.SPECS / "max_pool_2d.mod.py"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The whole, and its two shards."""
    folder = tmp_path_factory.mktemp("shards")
    flags = [], ["--shard", "1/2"], ["--shard", "2/2"]
    return [run(folder, *POOLS, "--device", "faulty,reference", *shard) for shard in flags]


def merge(tmp_path, *folders):
    done = harness("merge", *folders, "--out", tmp_path / "merged")
    return Finished(done.returncode, done.stdout, done.stderr, tmp_path / "merged")


def untimed(done):
    return sorted(json.dumps({**result, "execute_ms": 0}, sort_keys=True) for result in done.results)


def test_two_shards_merged_equal_the_whole(tmp_path, runs):
    whole, first, second = runs
    merged = merge(tmp_path, first.folder, second.folder)
    assert len(first.results) == len(second.results)
    assert (merged.code, untimed(merged)) == (whole.code, untimed(whole))
    assert merged.run["selected_cases"] == whole.run["selected_cases"]
    assert (merged.folder / merged.with_status("fail")[0]["artifacts"] / "actual_0.npy").exists()
    assert (merged.folder / "index.html").exists()
    assert "resume the runs that it came from" in harness("run", "--resume", merged.folder).stderr


def test_a_missing_shard_is_named(tmp_path, runs):
    merged = merge(tmp_path, runs[2].folder)
    assert (merged.code, untimed(merged)) == (2, untimed(runs[2]))
    assert "missing shard 1/2, for faulty, reference" in merged.stderr


def test_a_doubled_shard_is_named(tmp_path, runs):
    merged = merge(tmp_path, runs[1].folder, runs[2].folder, runs[2].folder)
    assert (merged.code, untimed(merged)) == (2, untimed(runs[0]))
    assert "doubled shard 2/2" in merged.stderr


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ('"exit_code": 1', '"exit_code": null', 3, "did not finish; resume it"),
        ('"tolerance": "cts"', '"tolerance": "exact"', 2, "their tolerances are cts and exact"),
        ('"double"', '"single"', 2, 'its rounding was "double" and is now "single"'),
        (
            '"max_pool_2d.mod.py": "',
            '"max_pool_2d.mod.py": "x',
            2,
            "different versions of max_pool_2d.mod.py",
        ),
    ],
)
def test_shards_that_do_not_make_one_run(tmp_path, runs, old, new, code, message):
    other = shutil.copytree(runs[2].folder, tmp_path / "other")
    (other / "run.json").write_text((other / "run.json").read_text().replace(old, new))
    merged = merge(tmp_path, runs[1].folder, other)
    assert merged.code == code
    assert message in merged.stderr
