SAME, VALID, NONE = 1, 2, 0
x = Input("x", ("TENSOR_QUANT8_ASYMM", [1, 2, 3, 1], 0.5, 10))
values = [40, 80, 120, 160, 200, 240]

padded = Output("y", ("TENSOR_QUANT8_ASYMM", [1, 2, 3, 1], 0.5, 10))
Model().Operation("AVERAGE_POOL_2D", x, SAME, 1, 1, 2, 2, NONE).To(padded)
Example({x: values, padded: [120, 160, 180, 180, 220, 240]}, name="same").DisableLifeTimeVariation()

inside = Output("y", ("TENSOR_QUANT8_ASYMM", [1, 1, 2, 1], 0.5, 10))
Model().Operation("AVERAGE_POOL_2D", x, VALID, 1, 1, 2, 2, NONE).To(inside)
Example({x: values, inside: [120, 160]}, name="valid").DisableLifeTimeVariation()
