import subprocess
import sys

from tests.support.cli import ROOT, write_spec


def test_a_plain_spec_imports_neither_the_checks_nor_the_reference(tmp_path):
    code = (
        "import pathlib, sys; from harness.dsl import load_spec; "
        "load_spec(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, write_spec(tmp_path / "plain.mod.py")]
    imported = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    assert "harness.dsl.expand" in imported
    assert not imported & {"harness.dsl.computed", "harness.dsl.auto", "harness.reference"}
    assert not any(name.startswith("harness.ir.ops.") for name in imported)


def test_the_names_of_checks_reach_code_that_a_spec_runs(load):
    (case,) = load("""exec('def made(): return Op("RELU", Random([2]))')\nCheck("c", "float32", made())""")
    assert case.name == "t_c_float32"


def test_a_misspelt_name_of_a_check_gets_a_suggestion(refusal):
    assert refusal("Shufled([2])").endswith('is not defined; did you mean "Shuffled"?')
