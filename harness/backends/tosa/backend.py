"""Runs Arm's three tools on each job, and tells their refusals from their failures."""

import dataclasses
import json
import re
import time
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from harness import clock
from harness.backends.base import Ending, Outcome
from harness.backends.command.base import JobFiles, ProgramBackend, failure_of
from harness.backends.tosa.tools import (
    CONVERTER,
    REFERENCE_MODEL,
    SERIALIZER,
    VARIABLES,
    Tools,
    descriptor,
    output_names,
    unconverted,
)
from harness.devices.config import DeviceEntry
from harness.errors import DeviceError
from harness.formats.registry import ExportedModel
from harness.formats.tflite.parser import parse
from harness.ir import Array, Job
from harness.judge.status import Phase
from harness.process.commands import FinishedCommand
from harness.results.records import Identity

_CONVERTER_REFUSED = re.compile(r"^RuntimeError: (Could not .*)", re.MULTILINE)
_DIAGNOSTIC = re.compile(r"error: (.*?)(?:, did you mean.*)?$", re.MULTILINE)
_OUTSIDE_TOSA = re.compile(
    "op illegal|not (conformant|profile-aligned)|level check|expected compile time"
    "|tosa.resize. op expect (a downscale ratio|all scale numerator)"  # TOSA's RESIZE has no such factor
)
_CUSTOM = re.compile(r"TFL::(\S+) is not registered")
# The reference model prints the condition, and then what it means.
_FAILED_CHECK = re.compile(r"^(REQUIRE|ERROR_IF)\(\) fails .*\n(.*)", re.MULTILINE)
_VERDICTS = {"REQUIRE": "its result is unpredictable", "ERROR_IF": "it is illegal"}


class TosaBackend(ProgramBackend):
    variables = VARIABLES

    def __init__(self, entry: DeviceEntry) -> None:
        entry.allow()
        super().__init__(entry, "tflite")

    def identify(self) -> Identity:
        self._tools = Tools()
        # A converter that cannot load would otherwise look like one that fails on every model.
        with self.workspace.folder() as folder:
            for name, (arguments, code) in self._tools.trials().items():
                if (done := self.workspace.run(arguments, folder, self.deadlines.compile)).code != code:
                    raise DeviceError(failure_of(name, done, self.deadlines.compile).message)
        details = self._tools.versions
        return Identity("tosa", "Arm TOSA reference model", "other", self.simulated, details, emulator=True)

    def compute(self, job: Job, model: ExportedModel, files: JobFiles) -> Outcome:
        started, seconds = time.perf_counter(), self.deadlines.compile
        deadline = clock.now() + seconds
        converted = self.workspace.run(self._tools.convert(files.model), files.folder, seconds)
        if converted.code != 0:
            return _not_converted(converted, model, seconds)
        serialized = self.workspace.run(self._tools.serialize(), files.folder, deadline - clock.now())
        if serialized.code != 0:
            return self._not_serialized(serialized, files, deadline - clock.now())
        compiled = time.perf_counter()
        outcome = self._execute(model, files, output_names(serialized.stdout, len(job.capacities)))
        return replace(
            outcome,
            log=serialized.log + outcome.log,
            compile_seconds=compiled - started,
            execute_seconds=time.perf_counter() - compiled,
        )

    def _not_serialized(self, done: FinishedCommand, files: JobFiles, seconds_left: float) -> Outcome:
        # When it crashes, the cause comes before this plea, and a stack of bare addresses after it.
        brief = dataclasses.replace(done, stderr=done.stderr.partition("PLEASE submit a bug report")[0])
        failure = replace(failure_of(SERIALIZER, brief, self.deadlines.compile, Phase.COMPILE), log=done.log)
        if done.code is None:
            return failure
        # The converter succeeds even if it leaves operators as they were, and those fail here in many ways.
        described = self.workspace.run(self._tools.describe(files.model), files.folder, seconds_left)
        if described.code == 0 and (left := unconverted(files.folder)):
            return _declined(f"{CONVERTER} leaves {', '.join(left)} unconverted", done)
        if done.code != 1 or not (found := _DIAGNOSTIC.search(done.stderr)):
            return failure
        if _OUTSIDE_TOSA.search(found[1]):
            return _declined(f"what {CONVERTER} writes is outside TOSA 1.0: {found[1]}", done)
        return replace(failure, message=f"{SERIALIZER} failed on what {CONVERTER} wrote: {found[1]}")

    def _execute(self, model: ExportedModel, files: JobFiles, names: Sequence[str]) -> Outcome:
        inputs = [files.inputs / f"{i}.npy" for i in range(len(model.inputs))]
        outputs = [files.outputs / f"{i}.npy" for i in range(len(names))]
        (files.folder / "test.json").write_text(json.dumps(descriptor(files.folder, inputs, outputs, names)))
        done = self.workspace.run(self._tools.execute(), files.folder, self.deadlines.execute)
        if done.code != 0:
            return _not_executed(done, self.deadlines.execute)
        return Outcome(Ending.COMPUTED, log=done.log)

    def to_file(self, values: Array) -> Array:
        """TOSA has no unsigned tensors, and holds their bits in signed ones."""
        return values.view(f"i{values.itemsize}") if values.dtype.kind == "u" else values

    def from_file(self, values: Array, declared: np.dtype[np.generic]) -> Array:
        is_unsigned = declared.kind == "u" and values.dtype == f"i{declared.itemsize}"
        return values.view(declared) if is_unsigned else values


def _not_converted(done: FinishedCommand, model: ExportedModel, seconds: float) -> Outcome:
    if done.code != 1 or not (refused := _CONVERTER_REFUSED.search(done.stderr)):
        return failure_of(CONVERTER, done, seconds, Phase.COMPILE)
    operators = ", ".join(dict.fromkeys(node.operator for node in parse(model.content).nodes))
    reason = (_DIAGNOSTIC.search(done.stderr) or refused)[1]
    return _declined(f"{CONVERTER} does not take {operators} in this form: {reason}", done)


def _not_executed(done: FinishedCommand, seconds: float) -> Outcome:
    if custom := _CUSTOM.search(done.stderr):
        return _declined(f"{REFERENCE_MODEL} lacks the custom operator {custom[1]}", done)
    if "shape exceeds maximum rank" in done.stderr:  # it aborts, but over a limit that TOSA allows it
        return _declined(f"{REFERENCE_MODEL} does not take a tensor of this rank", done)
    failure = failure_of(REFERENCE_MODEL, done, seconds)
    if failure.ending is not Ending.ERROR or not (check := _FAILED_CHECK.search(done.stderr)):
        return failure
    said = f"{REFERENCE_MODEL} ran the converted model, and found that {_VERDICTS[check[1]]}: {check[2]}"
    return replace(failure, message=said)


def _declined(reason: str, done: FinishedCommand) -> Outcome:
    return Outcome(Ending.DECLINED, reason, Phase.SUPPORT, log=done.log)
