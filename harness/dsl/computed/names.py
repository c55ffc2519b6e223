"""The names that checks add to the language."""

from harness.dsl.bound import Bound
from harness.dsl.computed import data, expressions, forms
from harness.dsl.state import Spec

_BUILDERS = (data.Values, data.Random, data.Shuffled, data.Weights, data.Bias, expressions.Check)


def names_for(spec: Spec) -> dict[str, object]:
    return {
        **{builder.__name__: Bound(builder, spec) for builder in _BUILDERS},
        "Op": expressions.Op,
        "Omitted": expressions.Omitted,
        "Steps": forms.steps,
        "LAYOUT": expressions.LAYOUT,
    }
