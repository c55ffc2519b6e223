"""Operations whose results come from a hash or a random stream."""

from harness.formats.tflite.builder import Builder, integers
from harness.formats.tflite.exporter import lowering
from harness.formats.tflite.helpers import concatenate, crop, refuse_float16
from harness.formats.tflite.model import OptionTable
from harness.ir import Tensor, TensorType
from harness.ir.ops.sampling import LshProjection, Projection, RandomMultinomial

_SPARSE, _DENSE = 1, 2  # in the schema's LSHProjectionType


@lowering(LshProjection, keep=("input",))  # the input's bytes are what is hashed
def lsh_projection(op: LshProjection, g: Builder) -> Tensor:
    refuse_float16(op, op.hashes)
    options = OptionTable(
        "LSHProjectionOptions", {"Type": _DENSE if op.projection is Projection.DENSE else _SPARSE}
    )

    def project(hashes: Tensor, out: TensorType) -> Tensor:
        return g.emit(
            op.name, [hashes, op.input, *([] if op.weights is None else [op.weights])], out, options
        )

    if op.projection is not Projection.SPARSE_DEPRECATED:
        return project(op.hashes, op.output)
    # TFLite puts each function's number above its signature. A function that runs alone is number 0.
    functions, bits = op.hashes.shape
    rows = [crop(g, op.hashes, (row, 0), (1, bits)) for row in range(functions)]
    return concatenate(g, [project(row, op.output.with_shape((1,))) for row in rows], 0)


@lowering(RandomMultinomial)
def random_multinomial(op: RandomMultinomial, g: Builder) -> Tensor:
    refuse_float16(op, op.logits)
    seed, stream = op.seeds.values.tolist()
    options = OptionTable("RandomOptions", {"Seed": seed, "Seed2": stream})
    return g.emit("MULTINOMIAL", [op.logits, integers(op.samples)], op.output, options)
