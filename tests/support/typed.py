"""Seeded random operations in the types that NNAPI lacks, made from float32 ones."""

import itertools

import numpy as np
from msgspec.structs import replace

from harness.dsl.auto import derive
from harness.ir import Blocks, Dialect, Lifetime
from harness.ir.signature import F32, I4, I8, I32, I64, PER_CHANNEL
from harness.ir.subject import subject_type
from harness.reference.answers import with_main, with_reference_outputs
from tests.support.generators import Draw, random_case

_MOST_SEEDS = 400


class SixAxes(Draw):
    most_axes = 6


def float_cases(operation):
    """Everything but the first input is a constant, as in a model."""
    for seed in range(_MOST_SEEDS):
        case = random_case(operation, seed, SixAxes, F32)
        if len(case.graphs) == 1 and subject_type(case) == "float32":
            main = case.graphs[0]
            operands = tuple(
                replace(x, lifetime=Lifetime.CONSTANT) if i in main.inputs[1:] and x.data else x
                for i, x in enumerate(main.operands)
            )
            fed = tuple(i for i in main.inputs if operands[i].lifetime is Lifetime.INPUT)
            main = replace(main, operands=operands, inputs=fed)
            yield with_reference_outputs(replace(with_main(case, main), name=f"{operation}_{seed}"))


def typed_cases(operation, form, count):
    """`form` is one of `--variations auto`, `float32`, `int64`, or one of `dynamic_range`."""
    found = []
    for case in itertools.islice(float_cases(operation), 3 * count):
        if form == "float32":
            found.append(case)
        elif form.startswith("w"):
            main = case.graphs[0]
            if main.operands[main.operations[0].inputs[1]].lifetime.is_constant:  # or they are not weights
                found.append(dynamic_range(case, form))
        else:
            found += [in_int64(case)] if form == "int64" else derive(case, [form])
        if len(found) == count:
            break
    return found


def _changed(case, operands):
    main = replace(case.graphs[0], operands=tuple(operands), dialect=Dialect.GENERAL)
    return with_reference_outputs(with_main(case, main))


def in_int64(case):
    """Its data as whole numbers beyond 32 bits, and its int32 tensors as int64."""

    def widened(x):
        if x.type.kind not in (F32, I32):
            return x
        values = x.array() if x.type.kind is I32 else np.ceil(x.array() * 4)
        return replace(x, type=replace(x.type, kind=I64), data=values.astype(np.int64).tobytes() or None)

    return _changed(case, map(widened, case.graphs[0].operands))


def dynamic_range(case, form, position=1):
    """The case with quantised weights: `w8` or `w4`, and then `-per-channel` or `-blocks` if wanted."""
    main, (bits, _, scales_per) = case.graphs[0], form.partition("-")
    op, operands, kind = main.operations[0], list(main.operands), I4 if bits == "w4" else I8
    weights = operands[op.inputs[position]]
    real, axis = weights.array(), 3 if op.type == "DEPTHWISE_CONV_2D" else 0
    block = {
        "": real.shape,
        "per-channel": tuple(1 if i == axis else n for i, n in enumerate(real.shape)),
        "blocks": (1,) * (real.ndim - 1) + (32,),
    }[scales_per]
    reach = np.abs(real)
    for i, size in enumerate(block):
        reach = np.maximum.reduceat(reach, range(0, real.shape[i], size), i)
    scales = tuple((reach / kind.bounds[1]).astype(np.float16).ravel().tolist())
    blocks = Blocks(block, scales, (0,) * len(scales))
    stored = np.clip(np.rint(real / blocks.spread(scales, real.shape)), -kind.bounds[1], kind.bounds[1])
    if not scales_per:
        declared = replace(weights.type, kind=kind, scale=scales[0])
    elif kind is I8 and scales_per == "per-channel":
        declared = replace(weights.type, kind=PER_CHANNEL, channel_axis=axis, channel_scales=scales)
    else:
        declared = replace(weights.type, kind=kind, blocks=blocks)
    operands[op.inputs[position]] = replace(weights, type=declared, data=stored.astype(kind.dtype).tobytes())
    return _changed(case, operands)
