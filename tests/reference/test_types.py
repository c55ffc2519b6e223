"""The reference on int64, bfloat16, int4, scales per block, scalars and empty tensors."""

from itertools import islice

import numpy as np
import pytest
from msgspec.structs import replace

from harness.ir import InvalidGraph, Lifetime
from harness.ir.nnapi.fit import nnapi_kinds
from harness.ir.ops import signatures
from harness.ir.signature import BF16, BOOL8, F32, I4, I8, I16, I32, I64, PER_CHANNEL, SYMM8, U8, U16
from tests.support.generators import random_case
from tests.support.graphs import blockwise, compute, constant, general, result, single, tensor

BIG = 2**60 + 1


def run(operation, inputs, output):
    (values,) = compute(general(single(operation, inputs, output)))
    assert values.dtype == output.type.kind.dtype
    return values.astype(np.float64 if output.type.kind.is_float else np.int64).tolist()


def in_type(case, kind):
    """A float32 case in another type, on whole numbers that it holds. The scale of all is 1."""

    def changed(x):
        if x.type.kind is not F32:
            return x
        values = np.abs(x.array()).astype(np.int64) % (2 if kind is BOOL8 else 7)
        declared = replace(x.type, kind=kind, scale=1.0 if kind.is_quantized else 0.0)
        return replace(x, type=declared, data=values.astype(kind.dtype).tobytes() or None)

    main = case.graphs[0]
    return replace(case, graphs=(replace(main, operands=tuple(map(changed, main.operands))),))


def float_cases(operation):
    cases = (random_case(operation, seed) for seed in range(100))
    found = list(islice((case for case in cases if F32 in {x.type.kind for x in case.graphs[0].operands}), 3))
    assert found
    return found


def with_types_beyond_nnapi(chosen):
    for name, signature in signatures().items():
        if chosen(signature) and F32 in signature.kinds:
            yield from (
                (name, kind) for kind in signature.kinds if kind not in (*nnapi_kinds(name), PER_CHANNEL)
            )


# PAD_V2's value is a scalar whose type goes with the data's.
@pytest.mark.parametrize(
    ("operation", "kind"),
    list(with_types_beyond_nnapi(lambda each: each.traits.is_exact and each.name != "PAD_V2")),
)
def test_data_moves_alike_in_every_type(operation, kind):
    for case in float_cases(operation):
        typed = in_type(case, kind)
        same_numbers = {
            i: x.array().astype(np.float32)
            for i, x in enumerate(typed.graphs[0].operands)
            if x.data and case.graphs[0].operands[i].type.kind is F32
        }
        moved = replace(typed, graphs=(replace(typed.graphs[0], dialect=general(case).graphs[0].dialect),))
        for got, want in zip(compute(moved), compute(case.with_values(same_numbers)), strict=True):
            np.testing.assert_array_equal(got.astype(np.float64), want.reshape(got.shape))


@pytest.mark.parametrize(
    "operation",
    [name for name, kind in with_types_beyond_nnapi(lambda each: each.data_input == 0) if kind is BF16],
)
def test_a_bfloat16_result_is_the_float32_one_rounded(operation):
    for case in float_cases(operation):
        main = case.graphs[0]
        rounded = {i: x.array().astype(BF16.dtype) for i, x in enumerate(main.operands) if x.type.kind is F32}
        operands = tuple(
            replace(x, type=replace(x.type, kind=BF16), data=rounded[i].tobytes() or None)
            if i in rounded
            else x
            for i, x in enumerate(main.operands)
        )
        wide = case.with_values({i: values.astype(np.float32) for i, values in rounded.items()})
        narrow = replace(case, graphs=(replace(main, operands=operands),))
        for got, want in zip(compute(narrow), compute(wide), strict=True):
            np.testing.assert_allclose(got.astype(float).ravel(), want.astype(float).ravel(), 2**-8, 1e-4)


@pytest.mark.parametrize(
    ("operation", "others", "wanted"),
    [
        ("ADD", [tensor(I64, [2]), 0], [BIG + 2, 2 - BIG]),
        ("ADD", [tensor(I64, [2]), 1], [BIG + 2, 0]),
        ("SUB", [tensor(I64, [BIG - 1]), 0], [1, 1 - 2 * BIG]),
        ("MUL", [tensor(I64, [3]), 0], [3 * BIG, -3 * BIG]),
        ("DIV", [tensor(I64, [3]), 0], [BIG // 3, -BIG // 3]),
        ("MAXIMUM", [tensor(I64, [BIG - 1])], [BIG, BIG - 1]),
        ("ABS", [], [BIG, BIG]),
        ("PAD", [constant(I32, [[1, 0]])], [0, BIG, -BIG]),
        ("PAD_V2", [constant(I32, [[1, 0]]), -5], [-5, BIG, -BIG]),
        ("GATHER", [0, tensor(I64, [1, 1])], [-BIG, -BIG]),
    ],
)
def test_int64_keeps_every_bit(operation, others, wanted):
    assert run(operation, [tensor(I64, [BIG, -BIG]), *others], result(I64)) == wanted


def test_int64_is_compared_and_multiplied_exactly():
    assert run("GREATER", [tensor(I64, [BIG]), tensor(I64, [BIG - 1])], result(BOOL8)) == [True]
    matrices = [tensor(I64, [[BIG, 1]]), tensor(I64, [[1], [1]]), False, False]
    assert run("BATCH_MATMUL", matrices, result(I64)) == [[BIG + 1]]


@pytest.mark.parametrize(
    ("source", "values", "target", "wanted"),
    [
        (F32, [2.0**60, -7.9, 1e30, -np.inf, np.nan], I64, [2**60, -7, 2**63 - 1, -(2**63), 0]),
        (I64, [BIG, -3], F32, [2.0**60, -3]),
        (I64, [BIG, 0], BOOL8, [True, False]),
        (I32, [-5], I64, [-5]),
        (F32, [1.00390625, 1.01171875, 1e38], BF16, [1, 1.015625, 9.969209968386869e37]),
        (BF16, [-2.5], I32, [-2]),
        (F32, [-9, 3.9, 8], I4, [-8, 3, 7]),
        (I4, [-8, 7], I8, [-8, 7]),
        (I8, [-100, 100], I4, [-8, 7]),
    ],
)
def test_cast(source, values, target, wanted):
    scale, out_scale = (1.0 if kind.is_quantized else 0.0 for kind in (source, target))
    assert run("CAST", [tensor(source, values, scale)], result(target, (), out_scale)) == wanted


@pytest.mark.parametrize(
    ("operation", "wanted"), [("ADD", [-8, 1, 7]), ("SUB", [-8, -7, -1]), ("MUL", [-8, -1, 7])]
)
def test_int4_arithmetic_rescales_and_saturates(operation, wanted):
    a, b = tensor(I4, [-8, 1, 7], 1.0, 1), tensor(I4, [4, 4, 4], 0.5)  # -9, 0 and 6; then 2
    out = {"ADD": (0.5, -3), "SUB": (1.0, -5), "MUL": (1.0, -1)}[operation]
    assert run(operation, [a, b, 0], result(I4, (), *out)) == wanted


# Blocks of one row and two columns, so the last of each row is cut short.
BLOCKS = [1, 2], [0.5, 2, 1, 4], [0, 1, -2, 3]
STORED, REALS = [[1, -8, 7], [0, 5, -1]], [[0.5, -4, 12], [2, 7, -16]]


@pytest.mark.parametrize("kind", [I4, I8])
def test_each_block_has_its_own_scale_and_zero_point(kind):
    x = blockwise(tensor(kind, STORED), *BLOCKS)
    assert run("DEQUANTIZE", [x], result(BF16)) == REALS
    assert run("QUANTIZE", [tensor(F32, REALS)], blockwise(result(kind, [2, 3]), *BLOCKS)) == STORED
    assert run("CAST", [x], result(I32)) == STORED


def test_other_operations_work_on_the_real_values_of_blocks():
    x, halves = blockwise(tensor(I4, STORED), *BLOCKS), result(I8, (), 0.5)
    turned = blockwise(result(I4, [3, 2]), [2, 1], [0.5, 1, 2, 4], [0, -2, 1, 3])
    assert run("TRANSPOSE", [x, constant(I32, [1, 0])], turned) == np.transpose(STORED).tolist()
    assert run("RESHAPE", [x, constant(I32, [-1])], halves) == (2 * np.ravel(REALS)).tolist()
    assert run("ADD", [x, tensor(I4, [2], 0.5), 0], halves) == (2 * np.add(REALS, 1)).tolist()
    dense = [tensor(F32, [[1, 1, 1]]), replace(x, lifetime=Lifetime.CONSTANT), tensor(F32, [0, 0]), 0]
    assert run("FULLY_CONNECTED", dense, result(F32)) == [np.sum(REALS, 1).tolist()]


@pytest.mark.parametrize(
    ("kind", "blocks", "message"),
    [
        (F32, BLOCKS, "it has no blocks"),
        (I4, ([2], [1], [0]), "an extent above 0 for each axis"),
        (I4, ([0, 3], [1], [0]), "an extent above 0 for each axis"),
        (I4, ([1, 3], [1], [0]), "needs 2 scales and zero points, not 1 and 1"),
        (I4, ([2, 3], [0], [0]), "must be above 0"),
        (I4, ([2, 3], [1], [8]), "zero point must be from -8 to 7, not 8"),
        (SYMM8, ([2, 3], [1], [1]), "zero point must be 0, not 1"),
    ],
)
def test_invalid_blocks(kind, blocks, message):
    with pytest.raises(InvalidGraph, match=message):
        run("CAST", [blockwise(tensor(kind, STORED), *blocks)], result(F32))


@pytest.mark.parametrize("kind", [F32, BF16, I64, I4, U8, I16, U16])
def test_scalars_and_empty_tensors_in_each_type(kind):
    scale = 1.0 if kind.is_quantized else 0.0
    two, none, out = tensor(kind, 2, scale), tensor(kind, np.empty((0, 2)), scale), result(kind, (), scale)
    no_integers = constant(I32, np.empty(0))
    assert run("ADD", [two, two, 0], out) == run("MUL", [two, two, 0], out) == 4
    assert run("SUB", [tensor(kind, [5, 3], scale), two, 0], out) == [3, 1]
    assert run("PACK", [0, two, two], out) == [2, 2]
    assert run("EXPAND_DIMS", [two, 0], out) == [2]
    assert run("RESHAPE", [tensor(kind, [[2]], scale), no_integers], out) == 2
    assert run("GATHER", [tensor(kind, [5, 3], scale), 0, tensor(I32, 1)], out) == 3
    for operation in ("TILE", "TRANSPOSE", "SQUEEZE"):
        assert run(operation, [two, no_integers], out) == 2
    assert run("SLICE", [two, no_integers, no_integers], out) == 2
    assert run("MIRROR_PAD", [two, constant(I32, np.empty((0, 2))), 0], out) == 2
    assert run("CAST", [two], result(F32)) == 2
    assert run("ADD", [none, two, 0], out) == []
    assert run("CONCATENATION", [none, tensor(kind, [[1, 2]], scale), 0], out) == [[1, 2]]
    assert run("PAD", [none, constant(I32, [[1, 0], [0, 0]])], out) == [[0, 0]]


@pytest.mark.parametrize("operation", sorted(signatures().keys() - {"IF", "WHILE"}))
@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (0, 1, 2, 3), (1, 2, 1, 2, 1, 2)])
def test_any_shape_of_data_is_computed_or_refused(operation, shape):
    for seed in range(3):
        main = random_case(operation, seed).graphs[0]
        operands, index = (
            list(main.operands),
            main.operations[0].inputs[signatures()[operation].data_input or 0],
        )
        x = operands[index]
        data = np.ones(shape, x.type.kind.dtype).tobytes() or None
        operands[index] = replace(x, type=x.type.with_shape(shape), data=data)
        case = general(
            replace(random_case(operation, seed), graphs=(replace(main, operands=tuple(operands)),))
        )
        try:
            outputs = compute(case)
        except InvalidGraph as error:
            assert operation in str(error) or "operand" in str(error)
        else:
            assert [y.dtype for y in outputs] == [y.type.kind.dtype for y in case.outputs]


def test_quantize_changes_a_quantisation():
    assert run("QUANTIZE", [tensor(I16, [-32768, 300, 32767], 0.01)], result(U8, (), 2, 10)) == [0, 12, 174]


@pytest.mark.parametrize(("declared", "shape"), [((), ()), ((1,), (1,)), ((0,), (1,))])
def test_a_result_without_axes_may_be_declared_as_a_vector(declared, shape):
    inputs = [tensor(I64, [BIG, 2]), constant(I64, [0]), False]
    assert run("REDUCE_SUM", inputs, result(I64, declared)) == np.full(shape, BIG + 2).tolist()
