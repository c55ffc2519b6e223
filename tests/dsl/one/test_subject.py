from harness.dsl import load_spec
from harness.ir.subject import subject_operations

SPEC = """
import dynamic_tensor

model = Model()
layer = dynamic_tensor.DynamicInputGenerator(model, [1, 2])
y = Output("y", "TENSOR_FLOAT32", "{1, 2}")
model.Operation("ABS", layer.getTestNodeInput()).To(y)
Example({layer.getModelInput(): [-1, 2], layer.getShapeInput(): [1, 2], y: [1, 2]})
"""


def test_the_reshape_that_hides_a_shape_is_not_blamed(tmp_path):
    (tmp_path / "abs.mod.py").write_text(SPEC)
    assert {subject_operations(case) for case in load_spec(tmp_path / "abs.mod.py")} == {("ABS",)}
