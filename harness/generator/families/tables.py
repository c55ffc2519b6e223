"""Hash tables and hashes."""

import numpy as np

from harness.generator.families.parts import absent, disputed, result, single, tensor
from harness.generator.families.registry import family
from harness.generator.typed import TypedDraw
from harness.ir import Case, TensorType
from harness.ir.ops.sampling import Projection
from harness.ir.signature import FLOAT, I32, U8


@family("HASHTABLE_LOOKUP")
def _hashtable_lookup(d: TypedDraw, operation: str) -> Case:
    rows, row = d.number("rows", (2, 5, 8, 12), (1,)), d.shape(d.number("rank", (2,), (1,), (3, 4, 5)) - 1, 4)
    values = d.tensor(d.form.kind, (rows, *row), lifetime=d.lifetime())
    # AOSP's runtime compares keys by a subtraction, which overflows where they are 2 ** 31 or more apart.
    reach = d.choose("greatest key", 1000, 6, 2**30 - 1)
    keys = np.sort(d.integers(-reach, reach, [rows]))
    if not disputed(d, "equal keys") and len(set(keys)) < rows:
        keys = np.arange(rows) - rows // 2
    # It gives a stored 0 for a miss, and not the zero point.
    misses = 0.4 * bool(not values.type.zero_point or disputed(d, "a miss"))
    count = d.number("lookups", (2, 4, 8), (1,))
    lookups = [d.integer(-reach, reach) if d.chance(misses) else d.pick(*keys) for _ in range(count)]
    outputs = [result(values), result(TensorType(U8, (), 1.0))]
    return single(d, operation, [tensor(I32, lookups), d.parameter(keys), values], outputs)


@family("LSH_PROJECTION", kinds=FLOAT)
def _lsh_projection(d: TypedDraw, operation: str) -> Case:
    kind, projection = d.form.kind, d.choose("projection", *Projection)
    functions = d.number("functions", (2, 3, 5), (1,))
    bits = d.integer(1, 32 - (functions - 1).bit_length() if projection is Projection.SPARSE else 32)
    # Items of 1 to 240 bytes reach each length that the fingerprint treats in a way of its own.
    items = {"short": d.shape(1, 14), "one number": (), "long": d.shape(1, 60), "a matrix": d.shape(2, 7)}
    x = d.tensor(d.choose("items' type", I32, *FLOAT, U8), (d.integer(1, 6), *d.among("item", items)))
    # NNAPI documents weights as optional. AOSP's runtime requires them if dense, and refuses them if sparse.
    weights = d.tensor(kind, x.type.shape[:1]) if projection is Projection.DENSE else absent(kind)
    hashes = d.tensor(kind, (functions, bits), lifetime=d.lifetime())
    return single(d, operation, [hashes, x, weights, int(projection)], [result(I32)])
