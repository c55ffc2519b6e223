"""Runs jobs on one provider, and tells its refusals from its failures."""

import contextlib
import copy
import itertools
import re
import time
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from harness.backends.base import Backend, Ending, Outcome
from harness.backends.exporting import export_model
from harness.backends.input_sets import joined
from harness.backends.onnxruntime import placement
from harness.backends.onnxruntime.providers import CPU, KEYS, Provider, Runtime
from harness.backends.runner.canaries import canaries
from harness.devices.config import DeviceEntry
from harness.errors import DeviceError
from harness.files import temporary_file
from harness.formats.onnx.own_file import symbolic_extents
from harness.formats.onnx.runtime import run_session
from harness.formats.registry import ExportedModel, Unwritable
from harness.ir import Job
from harness.judge.status import Phase
from harness.process.worker import peek_output
from harness.results.records import Identity

_NEEDS_THE_CPU = "fallback to CPU EP has been explicitly disabled"
# ONNX Runtime only logs these, and goes on as if the provider had declined, or had been given no such option.
_LOGGED_FAILURES = re.compile(r"GetCapability\(\) for \S+ failed with error: (.*)|(Unrecognized soc_model.*)")
_TOO_NEW = re.compile(
    "Unsupported model IR version|official released onnx opset|is not a registered function/op|Type Error:"
)
_DECORATION = re.compile(r"\[ONNXRuntimeError\] : \d+ : \w+ : |\x1b\[[\d;]*m|/\S+/(?=[\w.]+:\d+)")


class OnnxRuntimeBackend(Backend):
    takes_input_sets = True
    needs_weights_beside_file = False
    model_formats = frozenset({"onnx"})

    def __init__(self, entry: DeviceEntry) -> None:
        entry.allow(*KEYS)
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
        runtime = self._runtime = Runtime(self._provider)
        self._saved = temporary_file()
        self._fell_back: dict[tuple[str, ...], bool] = {}  # by operations: whether the last such job did
        if runtime.name != CPU:
            # While a session lives, the provider's libraries stay loaded. That saves most of a case's time.
            self._resident = self._first_session()
        driver = f"ONNX Runtime {runtime.name.removesuffix('ExecutionProvider')}"
        if runtime.is_emulator:
            driver += f" (Hexagon, soc_model {runtime.options['soc_model']})"
        return Identity(
            "onnxruntime", driver, runtime.type, self.simulated, runtime.details, runtime.is_emulator
        )

    def run(self, job: Job) -> Outcome:
        try:
            models = [export_model(each, "onnx") for each in job.each_set()]
        except Unwritable as error:
            return Outcome(Ending.INEXPRESSIBLE, error.reason, Phase.BUILD)
        # A parameter that changes from set to set is in the model, so such sets cannot share a session.
        groups = itertools.groupby(models, key=lambda model: model.content)
        outcome = joined([each for _, alike in groups for each in self._on_one_session(job, list(alike))])
        return replace(outcome, helper_operations=models[0].helper_operations)

    def _first_session(self) -> Any:
        """A provider that cannot find its hardware looks like one that takes nothing."""
        reasons = []
        for job in canaries():
            with contextlib.suppress(Unwritable):
                session, ended = self._session(export_model(job, "onnx"))
                if logged := _logged_failure():
                    raise DeviceError(f"{self._runtime.name} cannot be used: {logged}")
                if ended.ending is Ending.COMPUTED:
                    return session
                reasons.append(ended.message)
        raise DeviceError(
            f"{self._runtime.name} takes no small ADD, CONV_2D or MAX_POOL_2D in any type: {reasons[0]}"
        )

    def _on_one_session(self, job: Job, models: Sequence[ExportedModel]) -> list[Outcome]:
        started = time.perf_counter()
        is_own = bool(job.file and job.file.format == "onnx")
        is_saved = self._runtime.name == CPU and placement.has_narrow_types(job)
        kind = tuple(op.type for op in job.graphs[0].operations)
        session, compiled = self._session(models[0], is_own, is_saved, self._fell_back.get(kind, False))
        self._fell_back[kind] = compiled.ending is Ending.FALLBACK
        if compiled.ending is Ending.FALLBACK and job.allows_cpu and is_own:
            split = placement.describe_split(session, self._runtime.name, models[0].content)
            compiled = replace(compiled, message=split or compiled.message)
        elif compiled.ending is not Ending.COMPUTED:
            return [compiled]
        compiled = replace(compiled, compile_seconds=time.perf_counter() - started)
        if is_saved:
            compiled = replace(compiled, computed_as=placement.substitute_type(job, self._saved_path))
        outcomes = []
        for model in models:
            self.start_executing()
            started = time.perf_counter()
            try:
                outputs = run_session(session, model.inputs)
            except Exception as error:
                if "data type is not supported" in str(error):  # ScatterND looks at its type only now
                    return [Outcome(Ending.DECLINED, f"a limit of the target: {_plain(error)}")]
                return [Outcome(Ending.ERROR, f"it took the model, then failed to run it: {_plain(error)}")]
            outcomes.append(
                replace(compiled, outputs=tuple(outputs), execute_seconds=time.perf_counter() - started)
            )
        return outcomes

    @property
    def _saved_path(self) -> str:
        return f"/dev/fd/{self._saved.fileno()}"  # a file with no name cannot outlive a crash

    def _session(
        self, model: ExportedModel, is_own: bool = False, is_saved: bool = False, expects_cpu: bool = False
    ) -> tuple[Any, Outcome]:
        """A session if there can be one, and an outcome: COMPUTED if every node is on the provider."""
        runtime, content = self._runtime, model.content
        extents = symbolic_extents(model) if is_own else []  # an NPU's provider takes only fixed shapes
        if expects_cpu:  # then one compilation will do, where a refusal and a look at what is left are two
            with contextlib.suppress(Exception):
                session = runtime.session(content, allow_cpu=True, extents=extents)
                if (left := placement.nodes_elsewhere(session, runtime.name)) and not _logged_failure():
                    return session, _fallback(left)
        try:
            try:
                session, is_whole = (
                    runtime.session(content, optimized=self._saved_path if is_saved else "", extents=extents),
                    True,
                )
            except Exception as error:
                if _NEEDS_THE_CPU not in str(error) or _logged_failure():
                    raise
                # This one is only to see what is left.
                session, is_whole = runtime.session(content, allow_cpu=True, extents=extents), False
        except Exception as error:
            return None, _refusal(error, is_own)
        left = placement.nodes_elsewhere(session, runtime.name)
        if left or not is_whole:
            return session, _fallback(left or ["a node that ONNX Runtime added"])
        if runtime.name != CPU and (left is None or placement.has_constant_output(content)):
            reason = (
                "a limit of ONNX Runtime: it folds an output to a constant, which the provider never computes"
            )
            return None, Outcome(Ending.INEXPRESSIBLE, reason, Phase.SUPPORT)
        return session, Outcome(Ending.COMPUTED)


def _fallback(left: Sequence[str]) -> Outcome:
    return Outcome(Ending.FALLBACK, f"the provider leaves {', '.join(left)} to the CPU", Phase.SUPPORT)


def _refusal(error: Exception, is_own: bool) -> Outcome:
    kind = type(error).__name__
    if kind == "NotImplemented":
        return Outcome(Ending.DECLINED, f"a limit of the target: {_plain(error)}", Phase.SUPPORT)
    is_unloadable = kind in ("InvalidGraph", "InvalidProtobuf") or "ShapeInferenceError" in str(error)
    if is_own and (is_unloadable or _TOO_NEW.search(str(error))):
        reason = f"a limit of the target: ONNX Runtime does not load this model: {_plain(error)}"
        return Outcome(Ending.DECLINED, reason, Phase.SUPPORT)
    if is_unloadable:
        reason = f"ONNX Runtime does not load the model that the harness wrote: {_plain(error)}"
        return Outcome(Ending.INEXPRESSIBLE, reason, Phase.BUILD)
    reason = _logged_failure() or _plain(error)
    return Outcome(Ending.ERROR, f"the provider failed while it prepared the model: {reason}", Phase.COMPILE)


def _logged_failure() -> str:
    found = _LOGGED_FAILURES.search(peek_output(2))
    return _plain(found[1] or found[2]) if found else ""


def _plain(error: object) -> str:
    return " ".join(_DECORATION.sub("", str(error)).split())
