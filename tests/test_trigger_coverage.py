"""The conditions of real bugs are met by the cases that have them, and by no near miss."""

from msgspec.structs import replace

from harness import api
from harness.ir.ops import signatures
from scripts.trigger_coverage.counting import TRIGGERS, count, table

SPEC = """
def pad(name, rows):
    x = Input("x", ("TENSOR_FLOAT32", [2, 2, 2]))
    y = Output("y", ("TENSOR_FLOAT32", [2, 2 + rows, 3]))
    amounts = Parameter("amounts", ("TENSOR_INT32", [3, 2]), [0, 0, 0, rows, 0, 1])
    model = Model().Operation("PAD", x, amounts).To(y)
    Example({x: [1] * 8, y: ([1, 1, 0] * 2 + [0] * 3 * rows) * 2}, model=model, name=name)


def scaled(name, factor):
    x, y = Input("x", ("TENSOR_FLOAT32", [1])), Output("y", ("TENSOR_FLOAT32", [1]))
    inner = Internal("inner", ("TENSOR_FLOAT32", [1]))
    model = Model().Operation("MUL", x, Parameter("factor", ("TENSOR_FLOAT32", [1]), [factor]), 0).To(inner)
    Example({x: [20], y: [1]}, model=model.Operation("TANH", inner).To(y), name=name)


def transposed(name, readers):
    x, inner = Input("x", ("TENSOR_FLOAT32", [1, 2])), Internal("inner", ("TENSOR_FLOAT32", [2, 1]))
    model = Model().Operation("TRANSPOSE", x, [1, 0]).To(inner)
    ys = [Output(f"y{i}", ("TENSOR_FLOAT32", [2, 1])) for i in range(readers)]
    for y in ys:
        model = model.Operation("ABS", inner).To(y)
    Example({x: [1, 2]} | {y: [1, 2] for y in ys}, model=model, name=name)


pad("inner_axis", 1), pad("last_axis", 0)
scaled("huge", 5), scaled("large", 2)
transposed("read_twice", 2), transposed("read_once", 1)
"""


def test_attributes_inner_values_and_wiring_are_told_from_near_misses(tmp_path):
    (spec := tmp_path / "s.mod.py").write_text(SPEC)
    cases = api.load(spec, select="not _all_")
    met = {case.name: [trigger.report for trigger in count([case])] for case in cases}
    assert {name: reports for name, reports in met.items() if reports} == {
        "s_inner_axis": ["google-ai-edge/LiteRT#9272"],
        "s_huge": ["microsoft/onnxruntime#19201"],
        "s_read_twice": ["pytorch/executorch#19152"],
    }
    assert not count(replace(case, expect_failure=True) for case in cases)
    text = table({"Once": count(cases), "Twice": count(cases * 2)})
    assert "| two operations read what TRANSPOSE gave | 1 | 2 |\n" in text
    assert text.endswith("| **Held out** | **Met, of 33** | **2** | **2** |\n")


def test_triggers_name_operations_that_exist():
    assert {name for trigger in TRIGGERS for name in trigger.operations.split()} <= signatures().keys()
