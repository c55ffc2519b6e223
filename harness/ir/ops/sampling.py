"""Operations whose results come from a hash or a random stream."""

from enum import IntEnum
from typing import Self

import numpy as np

from harness.ir.ops.movement import read_integers
from harness.ir.signature import (
    FLOAT,
    I32,
    U8,
    Reader,
    Signature,
)
from harness.ir.traits import Arithmetic, direct
from harness.ir.types import Tensor, TensorType

_SIGNATURE_BITS = 32


class Projection(IntEnum):
    SPARSE_DEPRECATED = 1  # one signature for each hash function
    DENSE = 2  # one element for each bit
    SPARSE = 3  # signatures, each with its function's number above its bits


class LshProjection(Signature, name="LSH_PROJECTION"):
    kinds = (*FLOAT, I32, U8)
    traits = direct(Arithmetic.OTHER)

    hashes: Tensor  # a seed for each [hash function, bit]
    input: Tensor
    weights: Tensor | None
    projection: Projection
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        hashes = r.tensor("hash functions", FLOAT, 2)
        x = r.tensor("input", cls.kinds)
        weights = r.optional("weights", hashes.kind)
        projection = r.choice("type", Projection)
        for tensor in (hashes, x):
            r.filled(tensor)
        r.shaped(weights, *x.shape[:1])
        functions, bits = hashes.shape
        most = _SIGNATURE_BITS - ((functions - 1).bit_length() if projection is Projection.SPARSE else 0)
        r.require(bits <= most, f"has {bits} bits for each function, but at most {most} fit", hashes)
        length = functions * bits if projection is Projection.DENSE else functions
        return cls(hashes, x, weights, projection, r.output(I32, (length,)))


class RandomMultinomial(Signature, name="RANDOM_MULTINOMIAL"):
    kinds = FLOAT
    traits = direct(Arithmetic.RANDOM)

    logits: Tensor
    samples: int
    seeds: Tensor
    output: TensorType

    @classmethod
    def read(cls, r: Reader) -> Self:
        logits = r.tensor("logits", cls.kinds, 2)
        samples = r.integer("samples", 0)
        seeds = read_integers(r, "seeds", 2)
        if logits.known and not np.isfinite(logits.values).any(axis=1).all():
            r.fail("has a batch with no finite value, so no class can be drawn", logits)
        return cls(logits, samples, seeds, r.output(I32, (logits.shape[0], samples)))
