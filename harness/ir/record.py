"""Frozen dataclasses that cost little to define, for the hundred or so that every run imports."""

from dataclasses import FrozenInstanceError, dataclass
from typing import ClassVar, NoReturn, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Record:
    """Each subclass is an immutable dataclass, compared by identity.

    `dataclass` compiles methods for each class, which takes a millisecond. These are shared instead.
    """

    _names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if cls.__annotations__:
            cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would take long to make one up
            dataclass(init=False, repr=False, eq=False)(cls)
            cls._names = vars(cls)["__match_args__"]

    def __init__(self, *values: object, **named: object) -> None:
        if named or len(values) != len(self._names):
            values = self._in_order(values, named)
        self.__dict__.update(zip(self._names, values, strict=True))

    @classmethod
    def _in_order(cls, values: tuple[object, ...], named: dict[str, object]) -> tuple[object, ...]:
        rest = cls._names[len(values) :]
        given = {name: getattr(cls, name) for name in rest if hasattr(cls, name)} | named
        if len(values) > len(cls._names) or given.keys() != set(rest):
            raise TypeError(f"{cls.__name__} takes exactly these fields: {', '.join(cls._names)}")
        return *values, *(given[name] for name in rest)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> NoReturn:
        raise FrozenInstanceError(f"cannot delete field {name!r}")

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._names)
        return f"{type(self).__qualname__}({shown})"
