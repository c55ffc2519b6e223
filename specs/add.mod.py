# ADD: the element-wise sum of two broadcast tensors, then an activation.

import numpy as np


def ramp(shape, step):
    """Multiples of 0.5 from -5 to 7, in a scattered order. Every type below holds them exactly."""
    return (np.arange(np.prod(shape)) * step % 25 - 10).reshape(shape) / 2


def add(name, first, second, kind="TENSOR_FLOAT32"):
    total = first + second
    a = Input("a", (kind, list(first.shape)))
    b = Input("b", (kind, list(second.shape)))
    activation = Int32Scalar("activation", 0)
    out = Output("sum", (kind, list(total.shape)))
    Model(name).Operation("ADD", a, b, activation).To(out)
    example = Example({a: first.ravel().tolist(), b: second.ravel().tolist(), out: total.ravel().tolist()})
    if kind == "TENSOR_FLOAT32":
        quantised = [
            DataTypeConverter().Identify(
                {a: (to, 0.5, 120 + shift), b: (to, 0.125, 70 + shift), out: (to, 0.25, 90 + shift)}
            )
            for to, shift in [("TENSOR_QUANT8_ASYMM", 0), ("TENSOR_QUANT8_ASYMM_SIGNED", -128)]
        ]
        example.AddVariations("relaxed", "float16", *quantised)
    return example, out, activation


example, out, activation = add("same_shape", ramp((2, 3, 5), 7), ramp((2, 3, 5), 11))
example.AddAllActivations(out, activation)

add("broadcast_both", ramp((2, 1, 4, 1), 7), ramp((3, 1, 5), 11))
add("broadcast_single", ramp((1,), 7), ramp((3, 7), 11))

# int32 takes no activation. These values are beyond what a float32 holds exactly.
add("int32", np.array([[1_000_000_007], [-16_777_217]]), np.array([1, -2, 100_000_003]), "TENSOR_INT32")

# Sums beyond the output's range saturate: they are -8, 0, 12 and 24, and the range is -4 to 11.9375.
for name, kind, shift in [
    ("quant8", "TENSOR_QUANT8_ASYMM", 0),
    ("quant8_signed", "TENSOR_QUANT8_ASYMM_SIGNED", -128),
]:
    a = Input("a", (kind, [4], 0.5, 20 + shift))
    b = Parameter("b", (kind, [4], 0.25, 30 + shift), [q + shift for q in [18, 34, 46, 70]])
    out = Output("sum", (kind, [4], 0.0625, 64 + shift))
    Model("saturating").Operation("ADD", a, b, 0).To(out)
    values = {a: [q + shift for q in [10, 18, 36, 48]], out: [q + shift for q in [0, 64, 255, 255]]}
    Example(values, name=name)
