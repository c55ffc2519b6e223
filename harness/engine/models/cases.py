"""The cases of a model's file."""

import time
from collections.abc import Callable
from pathlib import Path

from harness.engine.models.opening import open_model
from harness.engine.models.options import ModelOptions
from harness.ir import Case


def model_cases(path: Path, options: ModelOptions, progress: Callable[[], None]) -> list[Case]:
    """A `.tflite` gives each layer and then the whole, and a GraphDef the whole. Raises `InputError`."""
    with open_model(path, options, _Seldom(progress)) as model:
        layers = [model.measured(model.part([layer])) for layer in model.layers if model.is_tflite]
        return [*layers, model.whole()]


class _Seldom:
    """Passes on about one call a second, since each costs a message to another process."""

    def __init__(self, call: Callable[[], None]) -> None:
        self._call, self._last = call, time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._last > 1:
            self._call()
            self._last = time.monotonic()
