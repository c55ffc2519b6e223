"""What a user can say about a model, beside its path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelOptions:
    inputs: tuple[str, ...] = ()  # each FILE or NAME=FILE
    seed: int = 0
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()  # by an input's name, which may be empty
    outputs: tuple[str, ...] = ()  # by name, in place of the file's own
    relaxed: bool = False
    signature: str = ""  # the one entry point to test, in place of all
