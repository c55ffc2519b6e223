# NNAPI's runtime puts the last of equal values first, so the ONNX model searches them backwards.
x, values = Input("x", ("TENSOR_FLOAT16", [1, 3])), Output("values", ("TENSOR_FLOAT16", [1, 3]))
indices = Output("indices", ("TENSOR_INT32", [1, 3]))
Model().Operation("TOPK_V2", x, 3).To(values, indices)
Example({x: [0, 0, 0], values: [0, 0, 0], indices: [2, 1, 0]}).DisableLifeTimeVariation()
