"""The `dynamic_tensor` module that ONE's specs import. Its names are ONE's, since specs use them."""

from harness.dsl.model import Model
from harness.dsl.operands import Input, Internal
from harness.dsl.problems import SpecError, integers, shown
from harness.dsl.state import Spec
from harness.ir import DataType


class DynamicInputGenerator:
    """Hides a tensor's shape until the model runs, by reshaping it to a shape that is itself an input."""

    def __init__(
        self, spec: Spec, model: Model, model_input_shape_list: object, tensor_type: str = "TENSOR_FLOAT32"
    ) -> None:
        if not isinstance(model, Model):
            raise SpecError(f"DynamicInputGenerator takes a model first, not {shown(model)}")
        shape = integers(model_input_shape_list, "an extent")
        if not shape:
            raise SpecError("DynamicInputGenerator takes a shape of one or more extents, such as [2, 3]")
        self.model_input = Input(spec, "model_input", (tensor_type, shape))
        self.new_shape = Input(spec, "new_shape", (DataType.TENSOR_INT32, [len(shape)]))
        self.test_input = Internal(spec, "internal1", (tensor_type, []))
        model.Operation("RESHAPE", self.model_input, self.new_shape).To(self.test_input)

    def getModelInput(self) -> Input:
        """The input that takes the values."""
        return self.model_input

    def getShapeInput(self) -> Input:
        """The input that takes the shape."""
        return self.new_shape

    def getTestNodeInput(self) -> Internal:
        """The tensor of unknown rank, for the operation under test."""
        return self.test_input
