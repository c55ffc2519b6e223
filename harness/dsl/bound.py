"""How a spec's calls reach the builders without a global that says which spec is running."""

from typing import Any

from harness.dsl.state import Spec


class Bound:
    """A builder class as one spec sees it: what it builds belongs to that spec, and is added to `record`."""

    def __init__(
        self, builder: type, spec: Spec, record: list[Any] | None = None, **functions: object
    ) -> None:
        self._builder = builder
        self._spec = spec
        self._record = record
        vars(self).update(functions)

    def __call__(self, *args: object, **keywords: object) -> object:
        built = self._builder(self._spec, *args, **keywords)
        if self._record is not None:
            self._record.append(built)
        return built

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._builder)
