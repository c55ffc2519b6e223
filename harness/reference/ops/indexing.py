"""Operations that read or write a tensor at places that another gives."""

import numpy as np

from harness.ir import Tensor
from harness.ir.ops.indexing import Combine, DynamicUpdateSlice, GatherElements, GatherNd, ScatterNd
from harness.reference.machine import Machine
from harness.reference.ops import kernel

_COMBINE: dict[Combine, np.ufunc] = {
    Combine.ADD: np.add,
    Combine.MUL: np.multiply,
    Combine.MAX: np.maximum,
    Combine.MIN: np.minimum,
}


@kernel(GatherNd)
def gather_nd(op: GatherNd, m: Machine) -> Tensor:
    batches = np.indices(op.indices.shape[:-1], sparse=True)[: op.batch_dims]
    return m.store(m.load(op.input)[(*batches, *np.moveaxis(op.indices.values, -1, 0))], op.output)


@kernel(GatherElements)
def gather_elements(op: GatherElements, m: Machine) -> Tensor:
    places = list(np.indices(op.indices.shape, sparse=True))
    places[op.axis] = op.indices.values
    return m.store(m.load(op.input)[tuple(places)], op.output)


@kernel(ScatterNd)
def scatter_nd(op: ScatterNd, m: Machine) -> Tensor:
    result, places = m.numbers(op.input).copy(), tuple(np.moveaxis(op.indices.values, -1, 0))
    if op.reduction is Combine.REPLACE:
        result[places] = m.numbers(op.updates)
    else:
        _COMBINE[op.reduction].at(result, places, m.numbers(op.updates))
    return m.store(m.from_real(result, op.output), op.output)


@kernel(DynamicUpdateSlice)
def dynamic_update_slice(op: DynamicUpdateSlice, m: Machine) -> Tensor:
    result, starts = m.load(op.input).copy(), np.clip(op.starts.values, 0, op.last_starts)
    result[tuple(map(slice, starts, starts + op.update.shape))] = m.load(op.update)
    return m.store(result, op.output)
