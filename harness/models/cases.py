"""The cases of a model's file."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.formats.registry import format_of
from harness.ir import Case
from harness.ir.network import Layer
from harness.judge import compare
from harness.models.model import backbone
from harness.models.opening import open_model, signatures_of
from harness.models.options import ModelOptions
from harness.models.user_inputs import name_and_path


def model_cases(path: Path, options: ModelOptions, progress: Callable[[], None]) -> list[Case]:
    """Those of each signature, or of the one that `options` names. Raises `InputError`."""
    if options.signature or len(names := signatures_of(path)) < 2:
        return _cases(path, options, progress)
    # What the user gives seldom suits every signature, since they differ in their shapes.
    found, errors = {}, {}
    for name in names:
        try:
            found[name] = _cases(path, replace(options, signature=name), progress)
        except InputError as error:
            if not (options.inputs or options.shapes):
                raise
            errors[name] = error
    if not found:
        raise errors[names[0]]
    for name, problem in errors.items():
        found[name] = _cases(path, replace(options, signature=name, inputs=(), shapes=()), progress)
        print(f'{problem}. So signature "{name}" has seeded inputs.', file=sys.stderr)
    return [case for name in names for case in found[name]]


def _cases(path: Path, options: ModelOptions, progress: Callable[[], None]) -> list[Case]:
    """Each layer, if the format has cases of those, and then the whole."""
    with open_model(path, options, progress) as model:
        whole = model.whole()
        if not model.format.has_layer_cases:
            return [whole]
        parts: list[tuple[Layer, ...]] = [(layer,) for layer in model.layers]
        body = backbone(model.layers)
        if len(body) > 1 and not any(layer.missing for layer in body) and _is_input_insensitive(whole):
            parts.append(body)
        return [*(model.measured(model.part(layers), layers) for layers in parts), whole]


def files_beside(path: Path, options: ModelOptions) -> list[str]:
    """The other files that can decide a model's cases."""
    files = [name_and_path(flag)[1] for flag in options.inputs]
    if (model_format := format_of(path)) and model_format.files_beside:
        files += map(str, model_format.files_beside(path))
    return files


def _is_input_insensitive(whole: Case) -> bool:
    """Whether a device that took no notice of its inputs could pass."""
    first, *others = whole.each_set()
    answer = [output.array() for output in first.outputs]
    return bool(others) and all(compare(each, answer).passed for each in others)
