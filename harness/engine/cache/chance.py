"""Tells seeded uses of NumPy's older generators from unseeded ones. The newer ones call `urandom`."""

import sys
from typing import Any

import numpy as np

from harness.engine.cache.ledger import Ledger


class ChanceWatch:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._originals: dict[str, Any] = {}
        self._unseeded_state: str | None = None

    def begin(self) -> None:
        """Called after each import until NumPy's generators are there, since they are slow to import."""
        if self._originals or not hasattr(sys.modules.get("numpy.random"), "RandomState"):
            return
        ledger, seed_shared = self._ledger, np.random.seed

        def seed(seed: Any = None) -> None:
            self._check()
            seed_shared(seed)

        class RandomState(np.random.RandomState):
            def __init__(self, seed: Any = None) -> None:
                if seed is None:
                    ledger.unpin("it seeds a generator by chance")
                with ledger.paused():  # it draws a seed even when it is given one
                    super().__init__(seed)

        self._originals = {"seed": seed_shared, "RandomState": np.random.RandomState}
        self._unseeded_state = _shared_state()
        vars(np.random).update(seed=seed, RandomState=RandomState)

    def end(self) -> None:
        if self._originals:
            self._check()
            vars(np.random).update(self._originals)

    def _check(self) -> None:
        if self._unseeded_state is not None and self._unseeded_state != _shared_state():
            self._ledger.unpin("it draws from numpy.random without a seed")
        self._unseeded_state = None


def _shared_state() -> str:
    return repr([np.asarray(part).tobytes() for part in np.random.get_state()])  # noqa: NPY002
