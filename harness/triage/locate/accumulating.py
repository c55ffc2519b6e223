"""How the error grows through a model, from a run of it in which the layers' results are outputs."""

import math

from msgspec.structs import replace

from harness import limits
from harness.backends.base import Ending
from harness.ir import Array
from harness.ir.network import Layer
from harness.judge.metrics import Metrics, metrics_of
from harness.models.float_model import FloatModel
from harness.models.model import LoadedModel
from harness.results.location import Accumulated
from harness.triage.locate.trials import Trials

_SHOWN_BYTES = 128 * limits.MIB
_MOST_RUNS = 64


def accumulate(model: LoadedModel, trials: Trials, original: FloatModel | None) -> Accumulated:
    """On the inputs that the model was last fed. If the device refuses the outputs, they are halved."""
    waiting, measured, problem = [_watched(model)], dict[int, Metrics](), ""
    for _ in range(_MOST_RUNS):
        if not waiting:
            break
        watched = waiting.pop()
        case, indexes = model.exposing(watched)
        outcome = trials.compute(replace(case, whole=True))
        if outcome.has_outputs:
            given = dict(zip(indexes, outcome.outputs, strict=False))
            measured |= _measured(watched, given, model, original)
            continue
        is_fatal = outcome.ending in (Ending.CRASHED, Ending.TIMED_OUT, Ending.LOST)
        if (half := len(watched) // 2) and not is_fatal:
            waiting += [watched[half:], watched[:half]]
            continue
        refusal = f"the device did not run the layers up to {watched[-1].index} together: {outcome.message}"
        problem = problem or refusal
        if is_fatal:
            break
    else:
        problem = problem or (f"it stopped after {_MOST_RUNS} compilations" if waiting else "")
    return Accumulated(measured, problem)


def _measured(
    layers: list[Layer], given: dict[int, Array], model: LoadedModel, original: FloatModel | None
) -> dict[int, Metrics]:
    found = {}
    for layer in layers:
        case = model.part([layer])
        case = original.beside_layer(case, layer) if original else case
        if metrics := metrics_of(case, [[given[index] for index in sorted(layer.outputs) if index in given]]):
            found[layer.index] = metrics
    return found


def _watched(model: LoadedModel) -> list[Layer]:
    """Every layer; or in a large model, layers at even distances that end with the last."""
    types = (model.operands[index].type for layer in model.layers for index in layer.outputs)
    size = sum(math.prod(each.shape) * each.kind.itemsize for each in types)
    return list(model.layers)[:: -max(1, math.ceil(size / _SHOWN_BYTES))][::-1]
