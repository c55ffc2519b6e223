import subprocess
import sys

from harness import api
from tests.support.cli import harness, write_spec
from tests.support.corpus import AOSP_SPECS, CORPUS, VECTORS, needs_aosp, needs_vectors


def test_export_mirrors_the_tree_and_its_files_load_like_the_specs(tmp_path):
    write_spec(tmp_path / "in" / "V1_2" / "a.mod.py")
    write_spec(tmp_path / "in" / "b.v2.mod.py")
    (tmp_path / "in" / "bad.mod.py").write_text("1 +")
    done = harness("export", "in", "--out", "out", "--gzip", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "Wrote 2 cases in 2 files under out\n")
    assert "bad.mod.py:1: " in done.stderr
    written = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.gz"))
    assert written == ["out/V1_2/a.cases.json.gz", "out/b.v2.cases.json.gz"]
    assert api.load(tmp_path / "out" / "V1_2") == api.load(tmp_path / "in" / "V1_2")


def test_export_never_writes_one_file_over_another(tmp_path):
    spec = write_spec(tmp_path / "in" / "a.mod.py")
    assert [harness("export", "in", "--out", "in", cwd=tmp_path).returncode for _ in range(2)] == [0, 2]
    assert "would both be written to" in harness("export", "in", "--out", "out", cwd=tmp_path).stderr
    assert not (tmp_path / "out").exists()

    before = spec.with_name("a.cases.json").read_bytes()
    assert harness("export", spec, "--out", spec.parent).returncode == 0
    write_spec(spec, [5, 21])
    done = harness("export", spec, "--out", spec.parent)
    assert (done.returncode, spec.with_name("a.cases.json").read_bytes()) == (2, before)
    assert "exists and holds other cases" in done.stderr


def test_export_keeps_specs_of_one_name_apart_and_inside_the_folder(tmp_path):
    (tmp_path / "here").mkdir()
    for name in "ab":
        write_spec(tmp_path / name / "x.mod.py")
    assert harness("export", "../a", "../b", "--out", "out", cwd=tmp_path / "here").returncode == 0
    written = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.json"))
    assert written == ["here/out/a/x.cases.json", "here/out/b/x.cases.json"]


def test_list(tmp_path):
    for name in ("one", "two"):
        write_spec(tmp_path / f"{name}.mod.py")
    assert harness("list", tmp_path).stdout == "one\ntwo\n"
    assert harness("list", "-k", "not one", tmp_path, "--long").stdout == "two\tMAXIMUM\tuint8\ttwo.mod.py\n"
    nothing = harness("list", tmp_path, "-k", "three")
    assert (nothing.returncode, nothing.stderr) == (2, "no case was selected\n")


@needs_aosp
@needs_vectors
def test_aosps_specs_give_every_cts_vector(tmp_path):
    assert harness("export", AOSP_SPECS, "--out", tmp_path).returncode == 0
    compare = [sys.executable, CORPUS / "tools" / "compare_cases.py", VECTORS, tmp_path]
    assert subprocess.run(compare, capture_output=True, text=True).stdout == "9602 cases match, 0 do not\n"
