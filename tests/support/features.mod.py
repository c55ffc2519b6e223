# One small case for each way in which an operand or a graph can be passed to NNAPI.

Pair = ("TENSOR_FLOAT32", [2])


def example(name, model, values):
    return Example(values, model=model, name=name).DisableLifeTimeVariation()


x, y = Input("x", Pair), Output("y", Pair)
example("relaxed", Model().Operation("ADD", x, x, 0).To(y).RelaxedExecution(True), {x: [1, 2], y: [2, 4]})

# Over 128 bytes, so NNAPI does not copy it.
ramp = list(range(100))
wide, total = Input("wide", ("TENSOR_FLOAT32", [100])), Output("total", ("TENSOR_FLOAT32", [100]))
for name, shared in (("large_constant", False), ("shared_constant", True)):
    Configuration.use_shm_for_weights = shared
    model = Model().Operation("ADD", wide, Parameter("ramp", ("TENSOR_FLOAT32", [100]), ramp), 0).To(total)
    example(name, model, {wide: [1] * 100, total: [n + 1 for n in ramp]})
Configuration.use_shm_for_weights = False

pixel = Input("pixel", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 1, 1, 1], 1.0, 0))
scales = SymmPerChannelQuantParams(channelDim=0, scales=[1.0, 4.0])
weights = Parameter("weights", ("TENSOR_QUANT8_SYMM_PER_CHANNEL", [2, 1, 1, 1]), [2, 2], extraParams=scales)
bias = Parameter("bias", ("TENSOR_INT32", [2]), [0, 0])
scaled = Output("scaled", ("TENSOR_QUANT8_ASYMM_SIGNED", [1, 1, 1, 2], 1.0, 0))
model = Model().Operation("CONV_2D", pixel, weights, bias, 1, 1, 1, 0).To(scaled)
example("per_channel", model, {pixel: [5], scaled: [10, 40]})

row = Input("row", ("TENSOR_FLOAT32", [1, 2]))
for name, axes in (
    ("omitted_constant", Parameter("axes", ("TENSOR_INT32", [0]), None)),
    ("omitted_input", Input("axes", ("TENSOR_INT32", [0]))),
):
    example(name, Model().Operation("SQUEEZE", row, axes).To(y), {row: [3, 4], axes: [], y: [3, 4]})

scores, rois = Input("scores", ("TENSOR_FLOAT32", [1, 2])), Input("rois", ("TENSOR_FLOAT32", [1, 8]))
kept = [Output("kept", ("TENSOR_FLOAT32", [0])), Output("boxes", ("TENSOR_FLOAT32", [0, 4]))]
kept += [Output("classes", ("TENSOR_INT32", [0])), Output("batches", ("TENSOR_INT32", [0]))]
model = Model().Operation("BOX_WITH_NMS_LIMIT", scores, rois, [0], 0.3, -1, 0, 0.4, 1.0, 0.3).To(kept)
example("zero_sized", model, {scores: [0.9, 0.1], rois: [1, 1, 9, 9, 0, 0, 9, 9]} | {out: [] for out in kept})


def branch(operation):
    given, made = Input("given", Pair), Output("made", Pair)
    return Model().Operation(operation, given, given, 0).To(made)


flag = Input("flag", ("TENSOR_BOOL8", [1]))
doubling, squaring = branch("ADD"), branch("MUL")
model = Model().Operation("IF", flag, doubling, squaring, x).To(y)
example("subgraphs", model, {flag: [False], x: [3, 4], y: [9, 16]})

# The first poison of an 8-bit output starts with this byte, and a right answer must not be taken for it.
byte, same = (kind("byte", ("TENSOR_QUANT8_ASYMM", [1], 1.0, 0)) for kind in (Input, Output))
example("like_poison", Model().Operation("MAXIMUM", byte, byte).To(same), {byte: [0xA5], same: [0xA5]})

three = Input("three", ("TENSOR_FLOAT32", [3]))
model = Model().Operation("ADD", x, three, 0).To(y)
example("invalid", model, {x: [1, 2], three: [1, 2, 3], y: [0, 0]}).ExpectFailure()
