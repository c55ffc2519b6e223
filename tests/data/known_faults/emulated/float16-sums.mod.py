x, y = (make(name, ("TENSOR_FLOAT16", [1, 1, 2, 1])) for make, name in [(Input, "x"), (Output, "y")])
gamma, beta, epsilon = (Float16Scalar(name, value) for name, value in [("g", 1), ("b", 0), ("e", 0.001)])
Model().Operation("INSTANCE_NORMALIZATION", x, gamma, beta, epsilon, False).To(y)
Example({x: [-300, 300], y: [-1, 1]}).DisableLifeTimeVariation()
