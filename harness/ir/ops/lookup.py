"""Operations that select elements by index, by key or by size."""

from typing import Self

from harness.ir.ops.movement import check_range
from harness.ir.signature import (
    F32,
    I32,
    INTEGER,
    MOVABLE,
    NUMBERS,
    PER_CHANNEL,
    QUANTIZED,
    REAL,
    U8,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, Domain, direct
from harness.ir.types import Shape, Tensor, TensorType


def _check_least_rank(r: Reader, x: Tensor, least: int) -> None:
    r.require(x.rank >= least, f"has rank {x.rank}, but must have rank {least} or more", x)


def _looked_up(r: Reader, table: Tensor, shape: Shape) -> TensorType:
    """A quantised table gives its stored values, or floats. Scales per channel cannot follow the values."""
    has_several_scales = table.kind is PER_CHANNEL or (table.type.blocks and not r.declares(QUANTIZED))
    if has_several_scales or (table.kind.is_quantized and r.declares(REAL) and not r.is_nnapi):
        return r.output(REAL, shape)
    return r.output_like(table, shape)


class Gather(Signature, name="GATHER"):
    kinds = (*MOVABLE, PER_CHANNEL)
    traits = direct(Arithmetic.MOVE).on(Domain.INDEX)
    domain_input = 2
    weights_input = 0

    input: Tensor
    axis: int
    indices: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        axis = r.axis("axis", x.rank)
        indices = r.tensor("indices", INTEGER)
        check_range(r, indices, 0, x.shape[axis] - 1)
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        return cls(x, axis, indices, _looked_up(r, x, shape))


class EmbeddingLookup(Signature, name="EMBEDDING_LOOKUP"):
    kinds = (*MOVABLE, PER_CHANNEL)
    traits = direct(Arithmetic.MOVE).on(Domain.INDEX)
    data_input = weights_input = 1

    lookups: Tensor
    values: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        lookups = r.tensor("lookups", INTEGER, 1)
        values = r.tensor("values", cls.kinds)
        _check_least_rank(r, values, 2)
        check_range(r, lookups, 0, values.shape[0] - 1)
        return cls(lookups, values, _looked_up(r, values, lookups.shape + values.shape[1:]))


class HashtableLookup(Signature, name="HASHTABLE_LOOKUP"):
    kinds = (F32, I32, U8)
    traits = direct(Arithmetic.SELECT)
    data_input = 2

    lookups: Tensor
    keys: Tensor
    values: Tensor
    output: TensorType
    hits: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        lookups, keys = (r.tensor(role, I32, 1) for role in ("lookups", "keys"))
        values = r.tensor("values", cls.kinds)
        r.require(keys.shape[0], "is empty, but a table needs at least one key", keys)
        r.shaped(values, *keys.shape, *values.shape[1:])
        if keys.known:
            r.require((keys.values[:-1] <= keys.values[1:]).all(), "must be in ascending order", keys)
        output = r.output_like(values, lookups.shape + values.shape[1:])
        return cls(lookups, keys, values, output, r.output_quantized(U8, lookups.shape, 1.0, 0))


class TopK(Signature, name="TOPK_V2"):
    kinds = NUMBERS
    traits = direct(Arithmetic.SELECT)

    input: Tensor
    k: int
    values: TensorType
    indices: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        x = r.tensor("input", cls.kinds)
        _check_least_rank(r, x, 1)
        k = r.integer("k", 1)
        r.require(k <= x.shape[-1], f"is {k}, but the last axis has only {x.shape[-1]} elements", "k")
        shape = (*x.shape[:-1], k)
        return cls(x, k, r.output_like(x, shape), r.output(INTEGER, shape))
