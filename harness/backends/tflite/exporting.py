"""A job as a `.tflite` model for a target other than TFLite, which gets what a delegate would."""

from functools import partial

from harness.backends.base import Outcome
from harness.backends.tflite.attempt import lower_job
from harness.backends.tflite.own_file import as_declared
from harness.formats.registry import ExportedModel, Unwritable
from harness.ir import Job
from harness.ir.names import Names


def export(job: Job) -> ExportedModel:
    lowered = lower_job(job, built_in=False)
    if isinstance(lowered, Outcome):
        raise Unwritable(lowered.message)
    main, names = lowered.model.subgraphs[0], Names()  # a user's own file may repeat a name
    inputs = {names.unique(main.slots[i].name): x for i, x in zip(main.inputs, lowered.inputs, strict=True)}
    if lowered.file:
        return ExportedModel(lowered.content, inputs, as_declared=partial(as_declared, main))
    return ExportedModel(lowered.content, inputs, lowered.model.helper_operations)
