"""How a spec's calls reach the builders without a global that says which spec is running."""

from collections.abc import Callable

from harness.dsl.state import Spec


class Bound:
    """A builder class as one spec sees it: what it builds belongs to that spec."""

    def __init__(self, builder: type, spec: Spec, **functions: Callable[..., object]) -> None:
        self._builder = builder
        self._spec = spec
        vars(self).update(functions)

    def __call__(self, *args: object, **keywords: object) -> object:
        return self._builder(self._spec, *args, **keywords)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._builder)
