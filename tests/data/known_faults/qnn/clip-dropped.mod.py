# The type ends at 3.875, so only the lower bound of RELU6 has anything to do.
kind = ("TENSOR_QUANT8_ASYMM", [1], 0.03125, 131)
x, y = Input("x", kind), Output("y", kind)
Model().Operation("ADD", x, x, 3).To(y)
Example({x: [99], y: [131]}).DisableLifeTimeVariation()
