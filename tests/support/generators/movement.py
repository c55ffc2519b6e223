from harness.ir.signature import FLOAT, I32, NUMERIC, QUANT8
from tests.support.generators import generator, result_like
from tests.support.graphs import single, tensor


def integers(draw, values):
    """A tensor parameter, which may be constant or arrive at run time."""
    return tensor(I32, values, lifetime=draw.lifetime())


def any_tensor(draw, kinds, most_rank=4, most=5):
    return draw.tensor(draw.pick(*kinds), draw.shape(draw.integer(1, most_rank), most))


def either_end(draw, axis, rank):
    return axis - rank if draw.chance() else axis


def _resized(shape, axis, extent):
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _quantized_like(x, other):
    return tensor(x.type.kind, other.array(), x.type.scale, x.type.zero_point, lifetime=other.lifetime)


@generator("CONCATENATION")
def concatenation(draw, operation):
    first = any_tensor(draw, FLOAT + QUANT8)
    kind, shape = first.type.kind, first.type.shape
    axis = draw.integer(0, len(shape) - 1)
    others = [
        draw.tensor(kind, _resized(shape, axis, draw.integer(1, 5)), draw.real(1, 6), draw.lifetime())
        for _ in range(draw.integer(0, 4))
    ]
    if draw.chance(0.3):
        return single(
            operation, [first, *(_quantized_like(first, x) for x in others), axis], result_like(first)
        )
    return single(operation, [first, *others, axis], draw.result(kind, draw.real(3, 8)))


@generator("PACK")
def pack(draw, operation):
    first = any_tensor(draw, NUMERIC, 5, 4)
    kind, shape = first.type.kind, first.type.shape
    others = [_quantized_like(first, draw.tensor(kind, shape)) for _ in range(draw.integer(0, 4))]
    return single(operation, [draw.integer(0, len(shape)), first, *others], result_like(first))


def _in_equal_parts(draw, kinds, most_rank):
    """A tensor, one of its axes, and a number that divides that axis."""
    shape, parts = draw.shape(draw.integer(1, most_rank), 4), draw.integer(1, 4)
    axis = draw.integer(0, len(shape) - 1)
    x = draw.tensor(draw.pick(*kinds), _resized(shape, axis, parts * shape[axis]))
    return x, either_end(draw, axis, len(shape)), parts


@generator("SPLIT")
def split(draw, operation):
    x, axis, splits = _in_equal_parts(draw, NUMERIC, 5)
    return single(operation, [x, axis, splits], [result_like(x)] * splits)


@generator("CHANNEL_SHUFFLE")
def channel_shuffle(draw, operation):
    x, axis, groups = _in_equal_parts(draw, FLOAT + QUANT8, 4)
    return single(operation, [x, groups, axis], result_like(x))


@generator("TILE")
def tile(draw, operation):
    x = draw.tensor(draw.pick(*NUMERIC), draw.shape(draw.integer(1, 5), 4))
    multiples = tensor(I32, draw.shape(len(x.type.shape), 3), lifetime=draw.lifetime())
    return single(operation, [x, multiples], result_like(x))


@generator("TRANSPOSE")
def transpose(draw, operation):
    x = any_tensor(draw, FLOAT + QUANT8)
    rank = len(x.type.shape)
    # NNAPI documents an omitted permutation for every rank, but AOSP's runtime takes it for matrices alone.
    permutation = [] if rank == 2 and draw.chance() else draw.rng.permutation(rank)
    return single(operation, [x, integers(draw, permutation)], result_like(x))


@generator("REVERSE")
def reverse(draw, operation):
    x = any_tensor(draw, NUMERIC, *draw.pick((4, 6), (8, 3)))
    return single(operation, [x, integers(draw, [draw.integer(0, len(x.type.shape) - 1)])], result_like(x))
