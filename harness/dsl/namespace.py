"""The names that a spec can use without an import."""

import builtins
import math
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType

import numpy as np

from harness.dsl import converters, operands
from harness.dsl.bound import Bound
from harness.dsl.example import Example
from harness.dsl.expand import Expansion
from harness.dsl.model import Model, SubgraphReference
from harness.dsl.one.dynamic_tensor import DynamicInputGenerator
from harness.dsl.state import Spec
from harness.dsl.types import per_block, per_channel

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
)


def namespace_for(spec: Spec, expansion: Expansion) -> dict[str, object]:
    return {
        **{builder.__name__: Bound(builder, spec) for builder in _BUILDERS},
        "Example": Bound(Example, spec, expansion.examples, SetVersion=spec.set_version),
        "DefaultVariation": Bound(converters.Variation, spec),
        "SymmPerChannelQuantParams": per_channel,
        "BlockQuantParams": per_block,
        "Configuration": spec.configuration,
        "math": math,  # the older generator ran a spec among its own imports
        "np": np,
        "__file__": str(spec.path.absolute()),
        "__builtins__": _Builtins(spec, expansion),
    }


class _Builtins(dict[str, object]):
    """Python's own, and from the first name that is not found, those of checks."""

    def __init__(self, spec: Spec, expansion: Expansion) -> None:
        super().__init__(vars(builtins), __import__=_importer(spec))
        self._spec, self._expansion = spec, expansion

    def __missing__(self, name: str) -> object:
        found = names_of_checks(self._spec, self._expansion)
        self.update(found)
        return found[name]


def names_of_checks(spec: Spec, expansion: Expansion) -> dict[str, object]:
    from harness.dsl.computed import data, expressions, ranges, sweeps  # most specs need not wait for these

    tensors = data.Values, data.Random, data.Shuffled, data.Weights, data.Bias
    return {
        **{builder.__name__: Bound(builder, spec) for builder in tensors},
        "Check": Bound(expressions.Check, spec, expansion.checks),
        **{kind.__name__: Bound(kind, spec, expansion.sweeps) for kind in sweeps.KINDS},
        "Op": expressions.Op,
        "Omitted": expressions.Omitted,
        "Steps": ranges.steps,
        "LAYOUT": expressions.LAYOUT,
    }


def _importer(spec: Spec) -> Callable[..., ModuleType]:
    """An `import` that gives this spec its own `dynamic_tensor`, and leaves `sys.modules` alone."""
    helper = ModuleType("dynamic_tensor")
    vars(helper).update(DynamicInputGenerator=Bound(DynamicInputGenerator, spec))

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
