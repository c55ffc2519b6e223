"""The cases of a model's file."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from harness.errors import InputError
from harness.formats.registry import format_of
from harness.ir import Case
from harness.ir.network import Layer
from harness.judge import compare
from harness.judge.drift import with_drift_measured
from harness.models.float_model import FloatModel
from harness.models.model import LoadedModel, backbone
from harness.models.opening import open_float_model, open_model, signatures_of
from harness.models.options import ModelOptions
from harness.models.user_inputs import files_of, name_and_path

#: Whether a case of this name and these operations is to be made.
Wanted = Callable[[str, Sequence[str]], bool]


def model_cases(path: Path, options: ModelOptions, progress: Callable[[], None]) -> list[Case]:
    """All at once, each with its drift. Raises `InputError`."""
    cases = stream_cases(path, options, progress, lambda *_: True)
    return [with_drift_measured(case, progress) for case in cases]


def stream_cases(
    path: Path, options: ModelOptions, progress: Callable[[], None], wanted: Wanted
) -> Iterator[Case]:
    """Those of each signature, or of the one that `options` names. Raises `InputError`."""
    if options.signature or len(names := signatures_of(path)) < 2:
        yield from _cases(path, options, progress, wanted)
        return
    # What the user gives seldom suits every signature, since they differ in their shapes.
    errors = {}
    for name in names if options.inputs or options.shapes else ():
        try:
            with open_model(path, replace(options, signature=name), progress) as model:
                model.start()
        except InputError as error:
            errors[name] = error
    if len(errors) == len(names):
        raise errors[names[0]]
    for name in names:
        own = replace(options, signature=name)
        if name in errors:
            print(f'{errors[name]}. So signature "{name}" has seeded inputs.', file=sys.stderr)
            own = replace(own.without_inputs(), shapes=())
        yield from _cases(path, own, progress, wanted)


def _cases(path: Path, options: ModelOptions, progress: Callable[[], None], wanted: Wanted) -> Iterator[Case]:
    """Each layer, if the format has cases of those, and then the whole."""
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(open_model(path, options, progress))
        original = (
            stack.enter_context(open_float_model(model, options, progress)) if options.against else None
        )
        for layer in model.layers if model.format.has_layer_cases else ():
            if wanted(*model.outline([layer])):
                case = model.measured(model.part([layer]), [layer])
                yield original.beside_layer(case, layer) if original else case
        yield from _wholes(model, original, options, progress, wanted)


def _wholes(
    model: LoadedModel,
    original: FloatModel | None,
    options: ModelOptions,
    progress: Callable[[], None],
    wanted: Wanted,
) -> Iterator[Case]:
    """The model before its last layer, if the whole would not show what that gets, and the whole."""
    body: Sequence[Layer] = backbone(model.layers) if model.format.has_layer_cases else ()
    wants_body = len(body) > 1 and not any(each.missing for each in body) and wanted(*model.outline(body))
    wants_whole = wanted(model.whole_name, model.outline(model.layers)[1])
    if not (wants_body or wants_whole):
        return
    whole = model.whole()
    if wants_body and _is_input_insensitive(whole, progress):
        yield model.measured(model.part(body), body)
    if original and whole.whole:
        whole = msgspec.structs.replace(original.beside_whole(whole), min_cosine=options.min_cosine)
    if wants_whole:
        yield whole


def files_beside(path: Path, options: ModelOptions) -> list[str]:
    """The other files and folders that can decide a model's cases."""
    named = [name_and_path(flag)[1] for flag in options.inputs]
    files = [*named, *(file for each in named for file in files_of(each))]
    for model in (path, Path(options.against)) if options.against else (path,):
        if (model_format := format_of(model)) and model_format.files_beside:
            with contextlib.suppress(InputError):  # reading the model says what is wrong with it
                files += map(str, model_format.files_beside(model))
    return [*files, *filter(None, [options.against])]


def _is_input_insensitive(whole: Case, progress: Callable[[], None]) -> bool:
    """Whether a device that took no notice of its inputs could pass."""
    first, *others = whole.each_set()
    answer = [output.array() for output in first.outputs]
    return bool(others) and all(
        compare(with_drift_measured(each, progress), answer).passed for each in others
    )
