"""What `command` and `tosa` share: a job goes out as files, programs run, and `.npy` files come back."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.command.outputs import BadOutput, read_outputs
from harness.backends.exporting import export_model
from harness.backends.registry import create_backend
from harness.backends.tflite import TFLiteBackend
from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.errors import DeviceError, describe_death, last_words
from harness.formats.registry import ExportedModel, Unwritable
from harness.ir import Array, Job
from harness.judge.status import Phase
from harness.process.commands import FinishedCommand, Workspace
from harness.results.records import Identity

_CONTROLS = {"tflite": "tflite", "onnx": "onnxruntime"}
_LONGEST_LINE = 500


@dataclass(frozen=True)
class JobFiles:
    """`inputs` and `outputs` are folders of `0.npy`, `1.npy` and so on. All three lie in `folder`."""

    folder: Path
    model: Path
    inputs: Path
    outputs: Path


class ProgramBackend(Backend):
    isolated = False  # what may crash or hang is in a process of its own already
    variables: Mapping[str, str] = {}  # added to the programs' environment

    def __init__(self, entry: DeviceEntry, format: str) -> None:
        super().__init__(entry)
        self.format = format
        self.model_formats = frozenset({format})

    @abstractmethod
    def identify(self) -> Identity:
        """Finds the programs. Raises `DeviceError` if they cannot be used."""

    @abstractmethod
    def compute(self, job: Job, model: ExportedModel, files: JobFiles) -> Outcome:
        """Runs the programs. A COMPUTED outcome has their `last_lines`, and gets its outputs afterwards."""

    def to_file(self, values: Array) -> Array:
        """An input as the programs take it."""
        return values

    def from_file(self, values: Array, declared: np.dtype[np.generic]) -> Array:
        """An output that the programs gave, as the model has it."""
        return values

    def control(self) -> Backend | None:
        """The same bytes on the format's own CPU kernels."""
        if not (name := _CONTROLS.get(self.format)):
            return None
        control = create_backend(DeviceEntry(name, Options.of({"backend": name}, Path("built-in"), name)))
        if isinstance(control, TFLiteBackend):
            control.substitutes_types = False
        return control

    def open(self) -> Identity:
        self.workspace = Workspace(self.variables)
        return self.identify()

    def run(self, job: Job) -> Outcome:
        try:
            model = export_model(job, self.format)
        except Unwritable as error:
            return Outcome(Ending.INEXPRESSIBLE, error.reason, Phase.BUILD)
        try:
            with self.workspace.folder() as folder:
                files = self._write(model, folder)
                outcome = replace(self.compute(job, model, files), helper_operations=model.helper_operations)
                if outcome.ending is Ending.FALLBACK and job.allows_cpu:
                    shipped = self._with_outputs(outcome, job, model, files.outputs)
                    return replace(outcome, outputs=shipped.outputs)
                if outcome.ending is not Ending.COMPUTED:
                    return outcome
                return self._with_outputs(outcome, job, model, files.outputs)
        except DeviceError as error:
            return Outcome(Ending.LOST, str(error))

    def close(self) -> None:
        if hasattr(self, "workspace"):
            self.workspace.close()

    def _write(self, model: ExportedModel, folder: Path) -> JobFiles:
        files = JobFiles(folder, folder / f"model.{self.format}", folder / "inputs", folder / "outputs")
        files.model.write_bytes(model.content)
        files.inputs.mkdir()
        files.outputs.mkdir()
        for position, values in enumerate(model.inputs.values()):
            np.save(files.inputs / f"{position}.npy", self.to_file(values), allow_pickle=False)
        return files

    def _with_outputs(self, outcome: Outcome, job: Job, model: ExportedModel, folder: Path) -> Outcome:
        try:
            arrays = read_outputs(folder, job)
        except BadOutput as error:
            printed = f". It printed{outcome.message}" if outcome.message else ""
            return replace(outcome, ending=error.ending, message=f"it exited with 0, but {error}{printed}")
        main = job.graphs[0]
        dtypes = (main.operands[index].type.kind.dtype for index in main.outputs)
        return replace(outcome, outputs=model.as_declared([*map(self.from_file, arrays, dtypes)]), message="")


def failure_of(name: str, done: FinishedCommand, seconds: float, phase: Phase = Phase.EXECUTE) -> Outcome:
    """For a program that ran out of these seconds, died, or exited with an error."""
    if done.code is None:
        ending, what = Ending.TIMED_OUT, f"did not finish within {seconds:g} s"
    else:
        ending, what = Ending.CRASHED if done.code < 0 else Ending.ERROR, describe_death(done.code)
    return Outcome(ending, f"{name} {what}{last_lines(done)}", phase, log=done.log)


def last_lines(done: FinishedCommand) -> str:
    """Of both streams, since a buffered stdout hides which was written last."""
    error, output = (last_words(text)[:_LONGEST_LINE] for text in (done.stderr, done.stdout))
    return f"{error}; on stdout{output}" if error and output else error or output
