Configuration.dialect = "general"
a, b = (
    Input("a", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, 0)),
    Input("b", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 1.0, 0)),
)
y = Output("y", ("TENSOR_QUANT8_ASYMM_SIGNED", [1], 2.0, 0))
Model().Operation("DIV", a, b, 0).To(y)
Example({a: [-1], b: [100], y: [0]}).DisableLifeTimeVariation()
