# The float RNNs and LSTMs, and SVDF. Batches, steps, inputs, units and outputs all differ in number.

RELU, RELU6, TANH = 1, 3, 4
BATCHES, STEPS, WIDTH, UNITS, PROJECTED = 2, 3, 7, 5, 4


def signal(*shape):
    return Random(shape, -0.75, 1)


def sequence(time_major):
    return signal(STEPS, BATCHES, WIDTH) if time_major else signal(BATCHES, STEPS, WIDTH)


def rnn_cell():
    return Weights([UNITS, WIDTH]), Weights([UNITS, UNITS]), Bias([UNITS]), signal(BATCHES, UNITS)


for name, activation in [("relu", RELU), ("tanh", TANH)]:
    Check(f"rnn_{name}", "float", Op("RNN", signal(BATCHES, WIDTH), *rnn_cell(), activation, outputs=2))

for name, time_major, activation in [("batch_major", False, TANH), ("time_major", True, RELU)]:
    forward = Op(
        "UNIDIRECTIONAL_SEQUENCE_RNN", sequence(time_major), *rnn_cell(), activation, int(time_major)
    )
    Check(f"sequence_rnn_{name}", "float", forward)
    # No auxiliary input. The time-major one merges its outputs.
    inputs = sequence(time_major), *rnn_cell(), *rnn_cell(), None, None, None, RELU6, time_major, time_major
    both = Op("BIDIRECTIONAL_SEQUENCE_RNN", *inputs, outputs=1 if time_major else 2)
    Check(f"bidirectional_rnn_{name}", "float", both)

for rank in [1, 2]:
    filters, memory = UNITS * rank, 4
    weights = Weights([filters, WIDTH]), Weights([filters, memory]), Bias([UNITS])
    svdf = Op(
        "SVDF", signal(BATCHES, WIDTH), *weights, signal(BATCHES, filters * memory), rank, RELU, outputs=2
    )
    Check(f"svdf_rank_{rank}", "float", svdf)


def lstm_cell(coupled=False, peephole=False, projected=False, normalized=False):
    """The weights, the two states, and the weights of layer normalisation."""
    size = PROJECTED if projected else UNITS

    def gates(make, count=4, present=True):
        return [make() if present and not (coupled and gate == 0) else None for gate in range(count)]

    weights = [
        *gates(lambda: Weights([UNITS, WIDTH])),
        *gates(lambda: Weights([UNITS, size])),
        *gates(lambda: Weights([UNITS]), 3, peephole),
        *gates(lambda: Bias([UNITS])),
        *([Weights([size, UNITS]), Bias([size])] if projected else [None, None]),
    ]
    norms = gates(lambda: Weights([UNITS], 0.25, 0.5), 4, normalized)
    return weights, [signal(BATCHES, size), signal(BATCHES, UNITS)], norms


# The options are the activation, and the clips of the cell state and of the projection.
for name, parts, options in [
    ("plain", {}, (TANH, 0.0, 0.0)),
    ("coupled", {"coupled": True, "peephole": True}, (RELU, 0.0, 0.0)),
    ("clipped", {"peephole": True, "projected": True}, (TANH, 0.375, 0.25)),
    ("normalized", {"projected": True, "normalized": True}, (TANH, 0.0, 0.0)),
]:
    weights, states, norms = lstm_cell(**parts)
    # The first output is scratch space.
    step = Op("LSTM", signal(BATCHES, WIDTH), *weights, *states, *options, *norms, outputs=4, ignored=0)
    Check(f"lstm_{name}", "float", step)

    time_major = name in ("coupled", "clipped")
    x = sequence(time_major)
    forward = Op("UNIDIRECTIONAL_SEQUENCE_LSTM", x, *weights, *states, *options, time_major, *norms)
    Check(f"sequence_lstm_{name}", "float", forward)

    back_weights, back_states, back_norms = lstm_cell(**parts)
    cells, no_auxiliary, merged = (
        [*weights, *back_weights, *states, *back_states],
        [None] * 9,
        name == "clipped",
    )
    inputs = x, *cells, *no_auxiliary, *options, merged, time_major, *norms, *back_norms
    Check(
        f"bidirectional_lstm_{name}", "float", Op("BIDIRECTIONAL_SEQUENCE_LSTM", *inputs, outputs=2 - merged)
    )
