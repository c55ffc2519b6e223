"""Operations whose results come from a hash or a random stream."""

from typing import NoReturn

import numpy as np

from harness.formats.onnx.builder import Builder
from harness.formats.onnx.exporter import lowering
from harness.formats.onnx.model import NotInOnnx
from harness.ir import Tensor
from harness.ir.ops.sampling import LshProjection, RandomMultinomial


@lowering(RandomMultinomial)
def random_multinomial(op: RandomMultinomial, g: Builder) -> Tensor:
    """ONNX leaves the generator open, so only the distribution is NNAPI's."""
    if not op.samples:
        raise NotInOnnx("ONNX's Multinomial draws at least one sample")
    seed = int(np.bitwise_xor.reduce(op.seeds.values)) % 2**24  # what a float attribute holds exactly
    return g.emit("Multinomial", [op.logits], op.output, sample_size=op.samples, seed=float(seed))


@lowering(LshProjection)
def lsh_projection(op: LshProjection, g: Builder) -> NoReturn:
    raise NotInOnnx("ONNX has no operator for the hash that defines LSH_PROJECTION")
