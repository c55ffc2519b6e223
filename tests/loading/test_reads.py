import pytest

from tests.support.cli import harness, run

CASE = """
x, y = Input("x", ("TENSOR_INT32", [1])), Output("y", ("TENSOR_INT32", [1]))
Model().Operation("ABS", x).To(y)
Example({x: [n], y: [n]}).DisableLifeTimeVariation()
"""
IMPORT = "import sys; sys.path.insert(0, str(here)); "


def write(path, code):
    """A spec whose `code` sets `n`, and has the spec's folder as `here`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"import pathlib\nhere = pathlib.Path(__file__).parent\n{code}\n{CASE}")


@pytest.mark.parametrize(
    ("code", "file", "before", "after"),
    [
        ("n = int(open(here / 'n').read())", "n", "1", "2"),
        ("n = int(np.loadtxt(here / 'n.txt'))", "n.txt", "1", "2"),
        (IMPORT + "from helper import n", "helper.py", "n = 1", "n = 2"),
        (IMPORT + "from package.helper import n", "package/helper.py", "n = 1", "n = 2"),
        ("n = len((here / 'n').read_text()) if (here / 'n').exists() else 0", "n", "1", None),
    ],
)
def test_resume_notices_a_change_in_a_file_that_a_spec_read(tmp_path, code, file, before, after):
    write(tmp_path / "specs" / "a.mod.py", code)
    read = tmp_path / "specs" / file
    read.parent.mkdir(exist_ok=True)
    read.write_text(before)
    done = run(tmp_path, "specs", "--device", "reference")
    assert list(done.run["files"]) == [f"specs/{file}"]
    assert harness("run", "--resume", done.folder).returncode == 0
    read.write_text(after) if after else read.unlink()
    refused = harness("run", "--resume", done.folder)
    assert (refused.returncode, f"(changed: specs/{file})" in refused.stderr) == (2, True)


def test_each_spec_gets_the_module_that_lies_beside_it(tmp_path):
    for n in (1, 2):
        write(tmp_path / "specs" / str(n) / "a.mod.py", f"{IMPORT}from helper import n; assert n == {n}")
        (tmp_path / "specs" / str(n) / "helper.py").write_text(f"n = {n}")
    assert run(tmp_path, "specs", "--device", "reference", "-j", "1").statuses == {"pass": 2}


def test_the_flag_and_variables_of_the_former_cache_are_accepted(tmp_path):
    write(tmp_path / "a.mod.py", "n = 1")
    env = {"HARNESS_CACHE_DIR": str(tmp_path / "cache"), "HARNESS_CACHE_MIB": "3"}
    assert run(tmp_path, "a.mod.py", "--device", "reference", "--no-cache", env=env).code == 0
    assert not (tmp_path / "cache").exists()
