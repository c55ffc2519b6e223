"""Names that differ from one another, for operands, cases and the tensors of a model."""

from collections.abc import Iterable


class Names:
    """Hands out each name once. Repeats become `name_2`, `name_3` and so on."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._last_suffix = dict.fromkeys(taken, 1)

    def unique(self, wanted: str) -> str:
        name = wanted
        while name in self._last_suffix:
            self._last_suffix[wanted] += 1
            name = f"{wanted}_{self._last_suffix[wanted]}"
        self._last_suffix[name] = 1
        return name
