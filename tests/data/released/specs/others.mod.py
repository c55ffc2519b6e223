a = Input("a", ("TENSOR_FLOAT32", [2]))
b = Parameter("b", ("TENSOR_FLOAT32", [2]), [0.5, -4])
y = Output("y", ("TENSOR_FLOAT32", [2]))
Model().Operation("ADD", a, b, 0).To(y).RelaxedExecution(True)
Example({a: [1, 2], y: [1.5, -2]}, name="relaxed").DisableLifeTimeVariation()

Model().Operation("ADD", a, b, 9).To(y)
Example({a: [1, 2], y: [0, 0]}, name="invalid").DisableLifeTimeVariation().ExpectFailure()
