"""The classes that an operation of a case is in, under the names that an engineer would give them.

They follow from the names and types of a signature's fields, so a new operation needs nothing here.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from harness.conditions import measuring
from harness.conditions.measuring import Attribute, OperationFacts, TensorFacts
from harness.ir import DataType
from harness.ir.ops import signatures
from harness.ir.traits import Arithmetic

# How likely a class is, beforehand, to be what sets a fault off. A likelier one needs less evidence.
_CHIEF, _USUAL, _MINOR = 8.0, 1.0, 0.15
_KINDS = {kind.label or kind.name: kind for kind in DataType}
_VECTOR_WIDTHS = 4, 8, 16, 32, 2  # where the cases cannot tell two apart, the earlier is named
_TINY, _HUGE = 1e-3, 1e3
_EVEN = "nearly constant values"
_MOST_OPERANDS = 24
_WINDOW = "size", "stride", "dilation", "padding"
_NEGATIVE_AXIS = "a negative axis", "no negative axis"
_OCCASIONAL = {
    "run_time_scalar": ("a scalar given at run time", "constant scalars"),
    "same_tensor_twice": ("the same tensor as two inputs", "distinct inputs"),
    "several_input_sets": ("several sets of inputs", "one set of inputs"),
}


class Class(NamedTuple):
    """A way to tell cases apart, by a truth value, a number or a word.

    A truth value's `name` and `opposite` follow "cases with". A number's or a word's `name` is a noun,
    with `{}` where the value goes if that is not the end. An `adjective` stands before "cases".
    A class that `masks` tells data that is too small or too even to show a fault.
    """

    name: str
    opposite: str = ""
    weight: float = _USUAL
    adjective: bool = False
    masks: bool = False

    def phrase(self, value: str) -> str:
        return self.name.replace("{}", value) if "{}" in self.name else f"{self.name} {value}".strip()


Value = bool | int | float | str


class Classes(dict[Class, Value]):
    def flag(self, name: str, opposite: str, holds: object, weight: float = _USUAL) -> None:
        self[Class(name, opposite, weight)] = bool(holds)

    def value(self, noun: str, value: Value, weight: float = _USUAL) -> None:
        self[Class(noun, "", weight)] = value

    def count(self, noun: str, count: int, weight: float = _USUAL) -> None:
        """A number that a vector's width may or may not divide."""
        self.value(noun, count, weight)
        for width in _VECTOR_WIDTHS:
            names = (Class(noun).phrase(f"that is {word} multiple of {width}") for word in ("a", "no"))
            self.flag(next(names), next(names), count % width == 0, weight / 2)


def operation_classes(op: OperationFacts, mode: str, is_relaxed: bool) -> Classes:
    classes = Classes()
    classes.value("mode", mode)
    given = {role: x for role, x in op.inputs.items() if x}
    if not given or not op.outputs or any(x.type not in _KINDS for x in (*given.values(), *op.outputs)):
        return classes
    data, output = next(iter(given.values())), op.outputs[0]
    # A short tensor of integers is an attribute, but beside integer data it may be an operand too.
    parameters = {name for name, value in op.attributes.items() if isinstance(value, tuple)}
    operands = {role: x for role, x in given.items() if role not in parameters or x.type == data.type}
    _types(classes, data, is_relaxed)
    _shapes(classes, op, data, output)
    for position, (role, x) in enumerate(list(op.inputs.items())[:_MOST_OPERANDS]):
        noun = _noun(role)
        classes.flag(f"{noun} omitted", f"{noun} given", x is None)
        if x:
            classes.flag(f"{noun} constant", f"{noun} given at run time", measuring.CONSTANT in x.flags)
        if x and role in operands:
            _tensor(classes, noun, x, _MINOR if position > 1 else _USUAL / (position + 1))
    _tensor(classes, "the output", output, _USUAL / 2)
    classes.value("a tensor input count", len(op.inputs))
    classes.value("an output count", len(op.outputs))
    _quantization(classes, op, list(operands.values()), output)
    _broadcasting(classes, op, operands, output)
    attributes = dict(op.attributes)
    for name, phrases in _OCCASIONAL.items():
        classes.flag(*phrases, attributes.pop(name, False))
    if "dilation" in attributes and len(data.shape) == 4:
        _window(classes, op, data)
        attributes = {name: value for name, value in attributes.items() if name not in (*_WINDOW, "scheme")}
    for name, value in sorted(attributes.items(), key=lambda each: each[0] == "negative_axis"):
        _attribute(classes, name, value, data)
    _wiring(classes, op)
    return classes


def graph_classes(ops: Sequence[OperationFacts], mode: str, is_relaxed: bool) -> Classes:
    """Those of a graph of several operations, whichever they are."""
    classes = Classes()
    classes.value("mode", mode)
    classes.value("an operation count", len(ops))
    inputs = [x for op in ops for x in op.inputs.values() if x]
    if inputs and inputs[0].type in _KINDS:
        _types(classes, inputs[0], is_relaxed)
    reread = [x.flags for x in inputs if measuring.REREAD in x.flags]
    shared = any(measuring.CONSTANT in flags for flags in reread)
    classes.flag("a shared constant", "no shared constant", shared)
    twice = any(measuring.COMPUTED in flags for flags in reread)
    classes.flag("a result that is read twice", "no result that is read twice", twice)
    exported = any(measuring.EXPORTED in x.flags for x in inputs)
    classes.flag("an inner result that is also an output", "no inner result that is an output", exported)
    return classes


def _noun(role: str) -> str:
    return role if role[-1:].isdigit() else f"the {role}"


def _types(classes: Classes, data: TensorFacts, is_relaxed: bool) -> None:
    kind = _KINDS[data.type]
    classes[Class("", "", _CHIEF, True)] = "relaxed" if is_relaxed and data.type == "float32" else data.type
    families = {"float": kind.is_float, "quantised": kind.is_quantized}
    families["8-bit"] = kind.is_quantized and kind.element.bits == 8
    families["16-bit quantised"] = kind.is_quantized and kind.element.bits == 16
    for family, holds in families.items():
        classes[Class(family, "", _CHIEF / 2, True)] = holds


def _shapes(classes: Classes, op: OperationFacts, data: TensorFacts, output: TensorFacts) -> None:
    classes.value("a longest axis", max(data.shape + output.shape, default=1), 2 * _USUAL)
    is_same = data.shape == output.shape
    classes.flag("an output of the input's shape", "an output of another shape than the input", is_same)
    is_copy = is_same and data.range is not None and data.range == output.range
    classes.flag("an output of the input's shape and range", "", is_copy, _MINOR)
    is_image = "layout" in op.attributes and len(data.shape) == len(output.shape) == 4
    if not is_image and len(data.shape) == len(output.shape) > 1:
        for axes, part in (("the last axis", slice(-1, None)), ("an axis other than the last", slice(-1))):
            classes.flag(f"a change of length along {axes}", "", data.shape[part] != output.shape[part])
    for side, x in (("input", data), ("output", output)):
        if not is_image:
            if x.shape:
                weight = _USUAL if x is data else _USUAL / 2
                classes.count(f"a last axis {{}} in the {side}", x.shape[-1], weight)
                classes.value(f"a first axis {{}} in the {side}", x.shape[0], weight)
                classes.value(f"an {side} row count", math.prod(x.shape[:-1]), weight / 2)
            continue
        batch, height, width, channels = _nhwc(op, x)
        classes.value("a batch", batch, 2 * _USUAL)
        classes.count(f"an {side} channel count", channels, 2 * _USUAL)
        classes.value(f"an {side} pixel count", height * width)
        classes.flag(f"a square {side}", f"an {side} that is not square", height == width, _MINOR)
        for name, extent in (("height", height), ("width", width)):
            classes.value(f"an {side} {name}", extent, _USUAL / 2)
            classes.flag(f"an odd {side} {name}", f"an even {side} {name}", extent % 2, _MINOR)
    if is_image:
        before, after = _nhwc(op, data)[1:3], _nhwc(op, output)[1:3]
        for word, a, b in (("larger", after, before), ("smaller", before, after)):
            names = f"an output side {word} than the input's", f"no output side {word} than the input's"
            classes.flag(*names, a[0] > b[0] or a[1] > b[1], _USUAL / 2)


def _nhwc(op: OperationFacts, x: TensorFacts) -> tuple[int, ...]:
    return tuple(x.shape[i] for i in (0, 2, 3, 1)) if op.attributes.get("layout") == "NCHW" else x.shape


def _tensor(classes: Classes, noun: str, x: TensorFacts, weight: float) -> None:
    kind, size = _KINDS[x.type], math.prod(x.shape)
    classes.value(f"type {{}} in {noun}", x.type, weight / 2)
    classes.value(f"a rank {{}} in {noun}", len(x.shape), 2 * weight)
    classes.value(f"an element count {{}} in {noun}", size, weight)
    classes.flag(f"an extent of 1 in {noun}", f"no extent of 1 in {noun}", 1 in x.shape, weight / 2)
    if kind.is_quantized:
        for flag, unit in ((measuring.PER_CHANNEL, "channel"), (measuring.PER_BLOCK, "block")):
            # Floats meet neither, so the opposite must say that it is quantised.
            opposite = f"{noun} quantised but not per {unit}"
            classes.flag(f"{noun} quantised per {unit}", opposite, flag in x.flags)
        zero = x.zero_point
        classes.flag(f"a zero point other than 0 in {noun}", f"a zero point of 0 in {noun}", zero, weight)
        classes.flag(f"a negative zero point in {noun}", "", zero < 0, weight / 2)
        for end, bound in zip(("least", "greatest"), kind.bounds, strict=True):
            names = (f"{noun}'s zero point {how} the type's {end} value" for how in ("at", "off"))
            classes.flag(next(names), next(names), zero == bound, weight / 2)
        if x.scale:
            classes.value(f"a scale {{}} in {noun}", x.scale, weight / 4)
    if x.range and x.type != "bool":
        _values(classes, noun, x, x.range, weight)


def _values(classes: Classes, noun: str, x: TensorFacts, ends: tuple[float, float], weight: float) -> None:
    kind, size = _KINDS[x.type], math.prod(x.shape)
    low, high = ((end - x.zero_point) * (x.scale or 1) for end in ends)
    largest = max(-low, high)
    facts = {
        "only negative values": ("a value of 0 or more", high < 0),
        "negative values": ("no negative value", low < 0),
        "only zeros": ("", largest == 0),
        _EVEN: ("varied values", size > 1 and high - low <= largest / 16),
    }
    if kind.is_float:
        facts["non-finite values"] = "only finite values", measuring.NON_FINITE in x.flags
    if kind.is_quantized:
        facts["saturated values"] = "no saturated value", not set(ends).isdisjoint(kind.bounds)
    if x.scale or not kind.is_quantized:
        facts["only tiny values"] = "", 0 < largest < _TINY
        facts["huge values"] = "no huge value", largest > _HUGE
        classes[Class(f"a greatest magnitude {{}} in {noun}", "", weight, masks=True)] = float(
            f"{largest:.3g}"
        )
    for name, (opposite, holds) in facts.items():
        names = f"{name} in {noun}", opposite and f"{opposite} in {noun}"
        classes[Class(*names, weight / 2, masks=name == _EVEN)] = bool(holds)


def _quantization(
    classes: Classes, op: OperationFacts, operands: Sequence[TensorFacts], output: TensorFacts
) -> None:
    scaled = [x for x in operands if x.scale and _KINDS[x.type].is_quantized]
    if len(scaled) > 1:
        classes.flag("inputs of different scales", "inputs of one scale", len({x.scale for x in scaled}) > 1)
    if not scaled or not output.scale:
        return
    is_rescaled = any(x.scale != output.scale for x in scaled)
    classes.flag("an output scale unlike an input's", "one scale throughout", is_rescaled, 2 * _USUAL)
    is_shifted = any(x.zero_point != output.zero_point for x in scaled)
    classes.flag("an output zero point unlike an input's", "one zero point throughout", is_shifted)
    is_product = op.name in signatures() and signatures()[op.name].traits.arithmetic is Arithmetic.DOT
    if len(scaled) > 1 or not is_product:
        factor = (scaled[0].scale * scaled[1].scale if is_product else scaled[0].scale) / output.scale
        classes.flag("a rescale above 1", "a rescale of at most 1", factor > 1)
        classes.value("a rescale", float(f"{factor:.3g}"), _USUAL / 2)


def _broadcasting(
    classes: Classes, op: OperationFacts, operands: dict[str, TensorFacts], output: TensorFacts
) -> None:
    if op.name not in signatures() or not signatures()[op.name].has("b"):
        return
    kept = -2 if "transpose_a" in op.attributes else None  # matrices broadcast along their batches only
    full, patterns = output.shape[:kept], []
    for role, x in operands.items():
        shape = x.shape[:kept]
        padded = (1,) * (len(full) - len(shape)) + shape
        # A letter for each long axis of the result: `s` where this is stretched, and `f` where it is full.
        pattern = "".join("s" if own == 1 else "f" for own, n in zip(padded, full, strict=False) if n > 1)
        patterns.append(pattern)
        classes.flag(f"{_noun(role)} broadcast", f"{_noun(role)} not broadcast", "s" in pattern)
    stretched = [pattern for pattern in patterns if "s" in pattern]
    classes.flag("broadcasting", "no broadcasting", stretched, 2 * _USUAL)
    ranks = {len(x.shape) for x in operands.values()}
    classes.flag("inputs of different ranks", "inputs of one rank", len(ranks) > 1)
    forms = {
        "both operands broadcast": len(stretched) > 1,
        "one element broadcast": any("f" not in pattern for pattern in stretched),
        "several elements broadcast": any("f" in pattern for pattern in stretched),
        "broadcasting along the first axis": any(p.startswith("s") for p in stretched),
        "broadcasting along the last axis": any(p.endswith("s") for p in stretched),
        "broadcasting between two full axes": any("s" in p.strip("s") for p in stretched),
    }
    for name, holds in forms.items():
        classes.flag(name, "", holds)


def _window(classes: Classes, op: OperationFacts, data: TensorFacts) -> None:
    size, stride, dilation, padding = (v if isinstance(v := op.attributes[n], tuple) else () for n in _WINDOW)
    for noun, (rows, columns) in (("kernel", size), ("stride", stride), ("dilation", dilation)):
        whole = "kernel side" if noun == "kernel" else noun
        classes.value(f"a {whole}", max(rows, columns), 3 * _USUAL)
        classes.value(f"a lesser {whole}", min(rows, columns))
        classes.value(f"a {noun} height", rows)
        classes.value(f"a {noun} width", columns)
        classes.flag(f"unequal {whole}s", f"equal {whole}s", rows != columns, 2 * _USUAL)
    classes.value("kernel", "{}x{}".format(*size))
    classes.flag("an even kernel side", "odd kernel sides", size[0] % 2 == 0 or size[1] % 2 == 0)
    classes.value("padding", str(op.attributes.get("scheme", "given explicitly")), 2 * _USUAL)
    classes.flag("a padded input", "no padding", any(padding), 2 * _USUAL)
    classes.value("a padding", max(padding))
    classes.flag("padding before the first row or column", "", padding[0] or padding[2])
    classes.flag("padding after the last row or column", "", padding[1] or padding[3])
    classes.flag("asymmetric padding", "symmetric padding", padding[::2] != padding[1::2])
    sides = list(zip(padding[::2], padding[1::2], stride, strict=True))
    overhangs = any(before == 0 < after < step for before, after, step in sides)
    classes.flag("a last window that overhangs as in ceil mode", "", overhangs)
    is_off = any(before % step for before, _, step in sides)
    classes.flag("leading padding that is no multiple of the stride", "", is_off)
    spans = [(size[i] - 1) * dilation[i] + 1 for i in range(2)]
    image, beyond, left_over = _nhwc(op, data)[1:3], False, False
    for i, (side, lines) in enumerate((("height", "rows"), ("width", "columns"))):
        before, after = padding[2 * i : 2 * i + 2]
        classes.flag(f"an even kernel {side}", f"an odd kernel {side}", size[i] % 2 == 0)
        is_left = (before + image[i] + after - spans[i]) % stride[i] > after
        if not signatures()[op.name].has("output_shape"):  # a transposed window leaves nothing over
            classes.flag(f"{lines} left over", f"no {lines} left over", is_left)
            left_over |= is_left
        beyond |= max(before, after) >= size[i]
    classes.flag("rows or columns left over", "", left_over)
    classes.flag("padding beyond the kernel", "padding within the kernel", beyond)
    is_sparse = stride[0] > spans[0] or stride[1] > spans[1]
    classes.flag("a stride beyond the kernel", "a stride within the kernel", is_sparse)
    classes.flag("a stride equal to the kernel", "a stride unlike the kernel", stride == size)
    is_larger = spans[0] > image[0] or spans[1] > image[1]
    classes.flag("a kernel larger than the input", "a kernel that fits the input", is_larger)
    classes.flag("a kernel of the input's size", "", tuple(spans) == image)


def _attribute(classes: Classes, name: str, value: Attribute, data: TensorFacts) -> None:
    if name == "negative_axis":
        classes.flag(*_NEGATIVE_AXIS, value, 2 * _USUAL)
    elif name in ("axis", "axes") and isinstance(value, int | tuple):
        _axes(classes, value if isinstance(value, tuple) else (value,), data.shape)
    elif isinstance(value, bool):
        classes.flag(f"{name} set", f"{name} unset", value, 2 * _USUAL)
    elif isinstance(value, str):
        classes.value(name, value, 3 * _USUAL)
    elif isinstance(value, int | float):
        classes.value(name, value, 2 * _USUAL)
    elif value:
        classes.value(f"a greatest value {{}} in {name}", max(value))
        classes.value(f"a least value {{}} in {name}", min(value))
        classes.value(f"a first value {{}} in {name}", value[0], _USUAL / 2)
        classes.value(f"a last value {{}} in {name}", value[-1], _USUAL / 2)
        classes.value(name, str(list(value)), _USUAL / 2)
        classes.flag(f"a negative value in {name}", f"no negative value in {name}", min(value) < 0)
        classes.flag(f"unequal values in {name}", f"equal values in {name}", len(set(value)) > 1)
        classes.flag(f"{name} in order", f"{name} out of order", list(value) == sorted(value), _MINOR)


def _axes(classes: Classes, given: Sequence[int], shape: Sequence[int]) -> None:
    rank = len(shape)
    # A scalar axis has been decoded, so its sign is a fact of its own, which comes later.
    classes.flag(*_NEGATIVE_AXIS, min(given, default=0) < 0, 2 * _USUAL)
    axes = {axis + rank if axis < 0 else axis for axis in given}
    classes.value("an axis count", len(axes))
    classes.flag("a repeated axis", "", len(axes) < len(given))
    classes.flag("the first axis", "an axis other than the first", 0 in axes, 2 * _USUAL)
    classes.flag("the last axis", "an axis other than the last", rank - 1 in axes, 2 * _USUAL)
    classes.flag("an inner axis", "no inner axis", any(0 < axis < rank - 1 for axis in axes))
    classes.value("axis", ", ".join(map(str, sorted(axes))) or "none")
    classes.count("a length along the axis", math.prod(shape[axis] for axis in axes if 0 <= axis < rank))


def _wiring(classes: Classes, op: OperationFacts) -> None:
    for name in op.producers:
        classes.flag(f"an input from {name}", "", True, 2 * _USUAL)
    for name in op.consumers:
        classes.flag(f"a result that feeds {name}", "", True, 2 * _USUAL)
    inputs = [x.flags for x in op.inputs.values() if x]
    results = "".join(x.flags for x in op.outputs)
    is_fed = any(measuring.COMPUTED in flags for flags in inputs)
    classes.flag("an input from another operation", "no input from another operation", is_fed)
    is_inner = measuring.COMPUTED in results
    classes.flag("a result that feeds another operation", "a result that feeds nothing", is_inner)
    classes.flag("a result that is read twice", "", measuring.REREAD in results, 2 * _USUAL)
    classes.flag("a result that is both read and an output", "", measuring.EXPORTED in results, 2 * _USUAL)
    reread = [measuring.CONSTANT in flags for flags in inputs if measuring.REREAD in flags]
    classes.flag("a shared constant", "", any(reread))
    classes.flag("an input that another operation reads too", "", not all(reread))
