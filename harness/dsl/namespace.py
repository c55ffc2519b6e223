"""The names that a spec can use without an import."""

import builtins
import math
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType

import numpy as np

from harness.dsl import converters, operands
from harness.dsl.computed import data, expressions, forms
from harness.dsl.example import Example
from harness.dsl.model import Model, SubgraphReference
from harness.dsl.one.dynamic_tensor import DynamicInputGenerator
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
        "math": math,  # the older generator ran a spec among its own imports
        "np": np,
        "__file__": str(spec.path.absolute()),
        "__builtins__": {**vars(builtins), "__import__": _importer(spec)},
    }


def _importer(spec: Spec) -> Callable[..., ModuleType]:
    """An `import` that gives this spec its own `dynamic_tensor`, and leaves `sys.modules` alone."""
    helper = ModuleType("dynamic_tensor")
    vars(helper).update(DynamicInputGenerator=_Bound(DynamicInputGenerator, spec))

    def load(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        if name == helper.__name__ and not level:
            return helper
        return builtins.__import__(name, globals, locals, fromlist, level)

    return load
