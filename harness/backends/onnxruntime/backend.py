"""Runs jobs on one provider of this host, through ONNX Runtime's Python package."""

import copy
import itertools
import time
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.input_sets import joined
from harness.backends.onnxruntime.attempt import (
    export_sets,
    failure_to_run,
    is_to_be_run,
    logged_failure,
    outcome_of,
)
from harness.backends.onnxruntime.providers import CPU, KEYS, Provider
from harness.backends.onnxruntime.recipe import Recipe
from harness.backends.onnxruntime.runtime import Runtime
from harness.backends.runner.canaries import canaries
from harness.devices.config import DeviceEntry
from harness.devices.transport import FINDERS
from harness.errors import DeviceError
from harness.formats.onnx.runtime import run_session
from harness.formats.registry import ExportedModel
from harness.ir import Job
from harness.results.records import Identity

#: An entry with one of these, or with a transport, is for the runner.
RUNNER_KEYS = ("library", "libraries", "abi", "launcher")


class OnnxRuntimeBackend(Backend):
    takes_input_sets = True
    needs_weights_beside_file = False
    model_formats = frozenset({"onnx"})

    def __init__(self, entry: DeviceEntry) -> None:
        entry.allow(*KEYS, *FINDERS, *RUNNER_KEYS)  # the last two so that typos are named
        super().__init__(entry)
        self._provider = Provider.read(entry.options)

    def control(self) -> Backend | None:
        """The same bytes on ONNX Runtime's own CPU provider."""
        if self._provider.name == "cpu":
            return None
        control = copy.copy(self)
        control._provider = Provider()
        return control

    def open(self) -> Identity:
        self._runtime = Runtime(self._provider)
        choice = self._choice = self._runtime.choice
        self._fell_back: dict[tuple[str, ...], bool] = {}  # by operations: whether the last such job did
        if choice.name != CPU:
            # While a session lives, the provider's libraries stay loaded. That saves most of a case's time.
            self._resident = self._first_session()
        return Identity(
            "onnxruntime", choice.driver, choice.type, self.simulated, choice.details, choice.is_emulator
        )

    def run(self, job: Job) -> Outcome:
        models = export_sets(job)
        if isinstance(models, Outcome):
            return models
        groups = itertools.groupby(models, key=lambda model: model.content)
        outcome = joined([each for _, alike in groups for each in self._on_one_session(job, list(alike))])
        return replace(outcome, helper_operations=models[0].helper_operations)

    def _first_session(self) -> Any:
        """A provider that cannot find its hardware looks like one that takes nothing."""
        name, reasons = self._choice.name, []
        for job in canaries():
            if isinstance(models := export_sets(job), Outcome):
                continue
            recipe = Recipe.of(job, models[0], name)
            session, attempt = self._runtime.attempt(recipe)
            if logged := logged_failure(attempt.log):
                raise DeviceError(f"{name} cannot be used: {logged}")
            if (ended := outcome_of(attempt, recipe, job)).ending is Ending.COMPUTED:
                return session
            reasons.append(ended.message)
        raise DeviceError(f"{name} takes no small ADD, CONV_2D or MAX_POOL_2D in any type: {reasons[0]}")

    def _on_one_session(self, job: Job, models: Sequence[ExportedModel]) -> list[Outcome]:
        recipe = Recipe.of(job, models[0], self._choice.name)
        kind = tuple(op.type for op in job.graphs[0].operations)
        session, attempt = self._runtime.attempt(recipe, expects_cpu=self._fell_back.get(kind, False))
        compiled = outcome_of(attempt, recipe, job)
        self._fell_back[kind] = compiled.ending is Ending.FALLBACK
        if not is_to_be_run(compiled, recipe):
            return [compiled]
        outcomes = []
        for model in models:
            self.start_executing()
            started = time.perf_counter()
            try:
                outputs = run_session(session, model.inputs)
            except Exception as error:
                return [failure_to_run(str(error))]
            outcomes.append(
                replace(compiled, outputs=tuple(outputs), execute_seconds=time.perf_counter() - started)
            )
        return outcomes
