"""The names that a spec can use without an import."""

from collections.abc import Callable

from harness.dsl import converters, operands
from harness.dsl.computed import data, expressions, forms
from harness.dsl.example import Example
from harness.dsl.model import Model, SubgraphReference
from harness.dsl.state import Spec
from harness.dsl.types import per_channel

_BUILDERS: tuple[type, ...] = (
    operands.Operand,
    operands.Input,
    operands.Output,
    operands.IgnoredOutput,
    operands.Internal,
    operands.Parameter,
    operands.BoolScalar,
    operands.Int32Scalar,
    operands.Float16Scalar,
    operands.Float32Scalar,
    operands.Int32Vector,
    operands.Float32Vector,
    SubgraphReference,
    Model,
    converters.DataTypeConverter,
    converters.RelaxedModeConverter,
    converters.DataLayoutConverter,
    converters.ActivationConverter,
    converters.AxisConverter,
    converters.ParameterAsInputConverter,
    converters.AllTensorsAsInputsConverter,
    converters.AllInputsAsInternalCoverter,
    converters.AllOutputsAsInternalCoverter,
    data.Values,
    data.Random,
    data.Shuffled,
    data.Weights,
    data.Bias,
    expressions.Check,
)


class _Bound:
    """A builder class as one spec sees it: what it builds belongs to that spec."""

    def __init__(self, builder: type, spec: Spec, **functions: Callable[..., object]) -> None:
        self._builder = builder
        self._spec = spec
        vars(self).update(functions)

    def __call__(self, *args: object, **keywords: object) -> object:
        return self._builder(self._spec, *args, **keywords)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._builder)


def namespace_for(spec: Spec) -> dict[str, object]:
    return {
        **{builder.__name__: _Bound(builder, spec) for builder in _BUILDERS},
        "Example": _Bound(Example, spec, SetVersion=spec.set_version),
        "DefaultVariation": _Bound(converters.Variation, spec),
        "SymmPerChannelQuantParams": per_channel,
        "Op": expressions.Op,
        "Omitted": expressions.Omitted,
        "Steps": forms.steps,
        "LAYOUT": expressions.LAYOUT,
        "Configuration": spec.configuration,
        "__file__": str(spec.path.absolute()),
    }
