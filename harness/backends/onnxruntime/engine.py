"""ONNX Runtime's C library as an engine of the runner, on a phone, a board or this host."""

import struct
from functools import partial
from pathlib import Path

import numpy as np

from harness.backends.base import Backend, Outcome
from harness.backends.onnxruntime.attempt import export_sets, plain
from harness.backends.onnxruntime.backend import OnnxRuntimeBackend
from harness.backends.onnxruntime.libraries import OLDEST, WHERE_TO_GET_IT, WHERE_TO_GET_QNN, Libraries
from harness.backends.onnxruntime.providers import HARDWARE, KEYS, Choice, Device, Offer, choose
from harness.backends.onnxruntime.recipe import Recipe
from harness.backends.onnxruntime.replies import interpret
from harness.backends.runner import wire
from harness.backends.runner.engine import Driver, Encoded, Engine, Loaded, Site
from harness.backends.runner.model_run import ModelBackend, model_payload, over_the_limit
from harness.backends.runner.settings import Settings
from harness.devices.config import DeviceEntry
from harness.devices.options import Options
from harness.errors import DeviceError
from harness.imports import require_extra
from harness.ir import DataType, Job

# Providers that are added by a function of their own, which takes no options.
_FUNCTIONS = {"nnapi": "Nnapi", "rknpu": "Rknpu", "vsinpu": "VSINPU"}
# Without the second, NNAPI would compute on its own CPU what no driver takes, and no placement shows that.
_NNAPI_FP16, _NNAPI_WITHOUT_CPU = 1, 4


class OnnxRuntimeRunnerBackend(ModelBackend):
    model_formats = frozenset({"onnx"})

    def __init__(self, entry: DeviceEntry) -> None:
        settings = Settings.read(entry, *KEYS, "library")
        engine = OnnxRuntimeEngine(entry.options, settings)
        super().__init__(entry, settings, engine)
        self._needs_control = engine.libraries.provider.name != "cpu"
        self._file = entry.options.file

    def control(self) -> Backend | None:
        """The same bytes on this host's CPU provider."""
        if not self._needs_control:
            return None
        control = OnnxRuntimeBackend(DeviceEntry("control", Options.of({}, self._file, "the control")))
        control.deadlines = self.deadlines
        return control

    def can_share_a_compilation(self, job: Job) -> bool:
        models = export_sets(job)
        return isinstance(models, Outcome) or all(each.content == models[0].content for each in models)


class OnnxRuntimeEngine(Engine):
    name = "onnxruntime"

    def __init__(self, options: Options, settings: Settings) -> None:
        self.libraries = Libraries.read(options, settings.libraries)
        provider = self.libraries.provider
        if provider.options and provider.name in _FUNCTIONS:
            raise options.error(
                "provider_options", f'the provider {provider.name} takes no "provider_options"'
            )
        if provider.name == "qnn":
            self.if_no_canary = f"It needs Qualcomm's libraries for this chip. {WHERE_TO_GET_QNN}"

    def companions(self, abi: str) -> list[Path]:
        require_extra("onnx", "onnx")  # before anything is pushed
        return self.libraries.companions(abi)

    def open_arguments(self, site: Site, driver: str) -> bytes:
        runtime = site.install(self.libraries.runtime_for(site.abi))
        plug_in = self.libraries.plug_in_for(site.abi)
        path = site.install(plug_in.library, "provider_library") if plug_in else ""
        return b"".join(map(wire.text, (runtime, self.libraries.provider.registered_as, path, site.abi)))

    def loaded(self, reply: bytes, driver: str) -> Loaded:
        fields, provider = wire.PayloadReader(reply), self.libraries.provider
        if load_error := fields.text():
            raise DeviceError(f"cannot load ONNX Runtime: {load_error}. {WHERE_TO_GET_IT}")
        version, is_new_enough, abi = fields.text(), fields.word(), fields.text()
        if not is_new_enough:
            raise DeviceError(
                f"its library is ONNX Runtime {version}, which cannot say which provider got each node; "
                f"that needs {OLDEST} or later. {WHERE_TO_GET_IT}"
            )
        if failure := fields.text():
            raise DeviceError(f"ONNX Runtime {version} could not be set up: {plain(failure)}")
        plug_in = self.libraries.plug_in_for(abi)
        if failure := fields.text():
            raise provider.failure(plug_in and plug_in.library, failure)
        built_in = [fields.text() for _ in range(fields.word())]
        devices = [
            Device(fields.text(), HARDWARE[fields.word() % len(HARDWARE)], fields.text())
            for _ in range(fields.word())
        ]
        offer = Offer(version, built_in, devices, abi.endswith("x86_64"))
        choice = choose(provider, plug_in, offer, WHERE_TO_GET_QNN if provider.name == "qnn" else "")
        return _LoadedOnnxRuntime(choice, "" if plug_in else _FUNCTIONS.get(provider.name, ""))


class _LoadedOnnxRuntime(Loaded):
    def __init__(self, choice: Choice, function: str) -> None:
        self.drivers = [Driver(choice.driver, choice.type, choice.details, choice.is_emulator)]
        self._choice, self._function = choice, function

    def encode(self, job: Job) -> Encoded | Outcome:
        from onnx import numpy_helper

        models = export_sets(job)
        if isinstance(models, Outcome):
            return models
        recipe = Recipe.of(job, models[0], self._choice.name)
        # This packs int4 as ONNX Runtime has it.
        sets = [[numpy_helper.from_array(np.asarray(x)) for x in each.inputs.values()] for each in models]
        declared = [
            wire.text(name) + struct.pack("<I", tensor.data_type) + wire.words(tensor.dims)
            for name, tensor in zip(models[0].inputs, sets[0], strict=True)
        ]
        # One poison serves every output, so it is the one that no float tolerance lets through.
        outputs = [DataType.TENSOR_FLOAT32] * len(job.graphs[0].outputs)
        values = [[tensor.raw_data for tensor in each] for each in sets]
        payload = b"".join(
            [
                self._provider(job) + _encoded(recipe),
                struct.pack("<II", not recipe.folds_an_output, len(declared)),
                *declared,
                model_payload(recipe.content, outputs, values, job.relaxed, recipe.allows_cpu),
            ]
        )
        read = partial(interpret, job=job, recipe=recipe, helpers=models[0].helper_operations)
        return over_the_limit(payload) or Encoded(payload, read)

    def _provider(self, job: Job) -> bytes:
        choice, function = self._choice, self._function
        flags = _NNAPI_WITHOUT_CPU | (_NNAPI_FP16 if job.relaxed else 0) if function == "Nnapi" else 0
        return b"".join(
            [
                wire.text(choice.name) + struct.pack("<I", 0 if choice.device is None else choice.device + 1),
                wire.text(function and f"OrtSessionOptionsAppendExecutionProvider_{function}"),
                struct.pack("<I", flags) + wire.pairs(choice.options),
            ]
        )


def _encoded(recipe: Recipe) -> bytes:
    return b"".join(
        [
            wire.pairs(recipe.config) + struct.pack("<I", len(recipe.extents)),
            *(wire.text(name) + struct.pack("<I", extent) for name, extent in recipe.extents),
            wire.text(recipe.retry_after) + wire.pairs(recipe.retry_config),
            struct.pack("<I", recipe.saves_graph),
        ]
    )
