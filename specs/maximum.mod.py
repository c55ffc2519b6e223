# MAXIMUM: the greater of each pair of elements of two broadcast tensors.

import numpy as np

# The scale and uint8 zero point of the two inputs and of the output.
EQUAL = [(0.5, 100)] * 3
# Comparing stored values, or copying one to the output, gives wrong answers here.
UNEQUAL = [(1.0, 140), (0.25, 60), (0.5, 90)]


def ramp(shape, step):
    """Integers from -12 to 16, in a scattered order. Every type below holds them exactly."""
    return (np.arange(np.prod(shape)) * step % 29 - 12).reshape(shape)


def maximum(name, first, second):
    greater = np.where(first > second, first, second)
    a = Input("a", ("TENSOR_FLOAT32", list(first.shape)))
    b = Input("b", ("TENSOR_FLOAT32", list(second.shape)))
    out = Output("maximum", ("TENSOR_FLOAT32", list(greater.shape)))
    Model(name).Operation("MAXIMUM", a, b).To(out)

    quantised = [
        DataTypeConverter(name=word + suffix).Identify(
            {x: (kind, scale, zero + shift) for x, (scale, zero) in zip([a, b, out], scales, strict=True)}
        )
        for word, kind, shift in [
            ("quant8", "TENSOR_QUANT8_ASYMM", 0),
            ("quant8_signed", "TENSOR_QUANT8_ASYMM_SIGNED", -128),
        ]
        for suffix, scales in [("", EQUAL), ("_unequal_scales", UNEQUAL)]
    ]
    example = Example({a: first.ravel().tolist(), b: second.ravel().tolist(), out: greater.ravel().tolist()})
    example.AddVariations("relaxed", "float16", "int32", *quantised)


maximum("same_shape", ramp((2, 3, 5), 7), ramp((2, 3, 5), 11))
maximum("broadcast_both", ramp((2, 1, 4, 1), 7), ramp((3, 1, 5), 11))
maximum("rank_5", ramp((2, 1, 3, 2, 4), 7), ramp((4,), 11))
