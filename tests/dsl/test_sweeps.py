import pytest

from harness import limits
from harness.dsl import load_spec
from harness.ir.subject import subject_operations


def test_cases_are_named_by_their_subject_and_type_and_are_bounded(load):
    cases = load('Sweep("REVERSE", "float32 int8")')
    assert {case.name.rstrip("0123456789").rstrip("_") for case in cases if case.name.count("_") == 3} == {
        "t_reverse_float32",
        "t_reverse_int8",
    }
    assert len({case.name for case in cases}) == len(cases) > 100
    assert all(case.bounded and subject_operations(case) == ("REVERSE",) for case in cases)


def test_most_keeps_the_first_cases_and_other_subjects_change_nothing(load):
    whole = load('Sweep("TILE", "uint8")')
    assert load('Sweep("ABS TILE", "uint8", most=5)')[5:] == whole[:5]


def test_wiring_and_blocks_stand_beside_checks(load):
    cases = load("""
        Check("plain", "float32", Op("ABS", Random([3])))
        Wiring("ADD", "RELU", "relaxed", most=1)
        Blocks("residual", "int8", most=2)
    """)
    names = ["t_plain_float32", "t_add_relu_relaxed", "t_residual_int8", "t_residual_int8_2"]
    assert [(case.name, case.relaxed) for case in cases] == [(name, "relaxed" in name) for name in names]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Sweep("CONV2D", "float")', "CONV_2D"),
        ('Sweep(["ADD"], "float")', "operations are words in one string"),
        ('Sweep("", "float")', "operations are words in one string"),
        ('Sweep("ADD", "")', "needs at least one type"),
        ('Sweep("ADD", "flaot")', "float"),
        ('Sweep("TANH", "int32")', "TANH takes no int32 data"),
        ('Sweep("ADD", "float", most=0)', "most is at least 1"),
        ('Blocks("residaul", "float")', "residual"),
        ('Wiring("LOGICAL_NOT", "ADD", "float32")', "there is no valid case of the wiring in float32"),
    ],
)
def test_a_mistake_is_named_with_its_line(refusal, text, message):
    said = refusal(f"x = 1\n{text}")
    assert said.startswith(":2: ") and message in said


def test_a_sweep_reports_progress_and_keeps_to_the_limit_of_a_spec(refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CASES_PER_SPEC", 5)
    assert "its sweeps come to more than the limit of 5 cases" in refusal('Sweep("ABS", "float")')
    (tmp_path / "few.mod.py").write_text('Sweep("ABS", "float", most=5)')
    calls = []
    assert len(load_spec(tmp_path / "few.mod.py", lambda: calls.append(1))) == len(calls) == 5
