Configuration.dialect = "general"
FINE, COARSE = (1.0, 0), (2.0, 0)
a, b = (
    Input("a", ("TENSOR_QUANT8_ASYMM", [2, 2], *FINE)),
    Input("b", ("TENSOR_QUANT8_ASYMM", [1, 2], *COARSE)),
)
turned = Internal("turned", ("TENSOR_QUANT8_ASYMM", [2, 2], *FINE))
y = Output("y", ("TENSOR_QUANT8_ASYMM", [3, 2], *COARSE))
Model().Operation("TRANSPOSE", a, [1, 0]).To(turned).Operation("CONCATENATION", turned, b, 0).To(y)
Example({a: [10, 20, 30, 40], b: [1, 2], y: [5, 15, 10, 20, 1, 2]}).DisableLifeTimeVariation()
