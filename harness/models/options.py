"""What a user can say about a model, beside its path."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class ImageOptions(NamedTuple):
    fit: str
    mean: tuple[float, ...]
    std: tuple[float, ...]


@dataclass(frozen=True)
class ModelOptions:
    inputs: tuple[str, ...] = ()  # each FILE or NAME=FILE
    seed: int = 0
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()  # by an input's name, which may be empty
    outputs: tuple[str, ...] = ()  # by name, in place of the file's own
    relaxed: bool = False
    signature: str = ""  # the one entry point to test, in place of all
    against: str = ""  # the path of the float model that it was quantised from
    min_cosine: float | None = None
    image_fit: str = ""  # `crop` or `stretch`
    image_mean: tuple[float, ...] = ()
    image_std: tuple[float, ...] = ()

    def without_inputs(self) -> "ModelOptions":
        return replace(self, inputs=(), image_fit="", image_mean=(), image_std=())

    @property
    def images(self) -> ImageOptions:
        return ImageOptions(self.image_fit or "crop", self.image_mean, self.image_std)
