x, boxes = Input("x", ("TENSOR_FLOAT32", [1, 1, 1, 1])), Input("boxes", ("TENSOR_FLOAT32", [1, 4]))
batches, y = Parameter("batches", ("TENSOR_INT32", [1]), [0]), Output("y", ("TENSOR_FLOAT32", [1, 1, 1, 1]))
Model().Operation("ROI_POOLING", x, boxes, batches, 1, 1, 1.0, 1.0, True).To(y)
Example({x: [3], boxes: [0, 0, 0, 0], y: [3]}).DisableLifeTimeVariation()
