def zeros(count, *shape):
    return [Parameter("zeros", ("TENSOR_FLOAT32", list(shape)), [0]) for _ in range(count)]


def omitted(count):
    return [Parameter("omitted", ("TENSOR_FLOAT32", [0]), None) for _ in range(count)]


def cell():
    """Weights, no peepholes, biases and no projection."""
    return [*zeros(8, 1, 1), *omitted(3), *zeros(4, 1), *omitted(2)]


x = Input("x", ("TENSOR_FLOAT32", [1, 1, 1]))
states = [Input(f"state{i}", ("TENSOR_FLOAT32", [1, 1])) for i in range(4)]
outputs = [Output(name, ("TENSOR_FLOAT32", [1, 1, 1])) for name in ("forward", "backward")]
inputs = x, *cell(), *cell(), *states, *omitted(9), 4, 0.0, 0.0, False, False, *omitted(8)
Model().Operation("BIDIRECTIONAL_SEQUENCE_LSTM", *inputs).To(*outputs)
Example({each: [0] for each in (x, *states, *outputs)}).DisableLifeTimeVariation()
