"""Loads ONNX Runtime's Python package with one execution provider, and makes its sessions."""

import platform
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.backends.onnxruntime.attempt import Attempt, Code, logged_failure
from harness.backends.onnxruntime.placement import Node, Partition, nodes_elsewhere
from harness.backends.onnxruntime.providers import HARDWARE, Device, Offer, PlugIn, Provider, choose
from harness.backends.onnxruntime.recipe import Recipe
from harness.files import temporary_file
from harness.formats.onnx.runtime import import_onnxruntime
from harness.imports import require_extra
from harness.process.worker import peek_output


class Runtime:
    """Raises `DeviceError` if ONNX Runtime or the provider cannot be loaded."""

    def __init__(self, provider: Provider) -> None:
        if provider.name == "qnn" and not provider.library:
            require_extra("qnn", "onnx", "onnxruntime", "onnxruntime_qnn")
        require_extra("onnx", "onnx", "onnxruntime")
        ort = self._ort = import_onnxruntime()
        plug_in = PlugIn(provider.library) if provider.library else PlugIn.installed(provider)
        if plug_in:
            try:
                ort.register_execution_provider_library(provider.registered_as, str(plug_in.library))
            except Exception as error:
                raise provider.failure(plug_in.library, error) from None
        self._devices = ort.get_ep_devices() if plug_in else []
        devices = [
            Device(x.ep_name, HARDWARE[int(x.device.type)], x.ep_metadata.get("library_path", ""))
            for x in self._devices
        ]
        offer = Offer(ort.__version__, ort.get_available_providers(), devices, platform.machine() == "x86_64")
        self.choice = choose(provider, plug_in, offer)
        self._saved = temporary_file()

    def attempt(self, recipe: Recipe, expects_cpu: bool = False) -> tuple[Any, Attempt]:
        """The session, if there can be one, and how making it went."""
        started = time.perf_counter()
        session, attempt = (expects_cpu and self._try_with_cpu(recipe)) or self._try(recipe, recipe.config)
        if recipe.retry_after in (attempt.error or ""):
            session, attempt = self._try(recipe, recipe.retry_config)
            attempt = replace(attempt, retried=True)
        return session, replace(attempt, seconds=time.perf_counter() - started)

    def _try_with_cpu(self, recipe: Recipe) -> tuple[Any, Attempt] | None:
        """One compilation will do if nodes are left, where a refusal and a look at what is left are two."""
        session, attempt = self._try(recipe, recipe.retry_config)
        is_split = nodes_elsewhere(attempt.partitions, recipe.provider) and not logged_failure(attempt.log)
        return (session, attempt) if is_split else None

    def _try(self, recipe: Recipe, config: Mapping[str, str]) -> tuple[Any, Attempt]:
        saved = f"/dev/fd/{self._saved.fileno()}"  # a file with no name cannot outlive a crash
        try:
            session = self._session(recipe, config, saved if recipe.saves_graph else "")
        except Exception as error:
            code = Code.__members__.get(type(error).__name__, 0)
            return None, Attempt(str(error), code, log=peek_output(2))
        partitions = [
            Partition(part.ep_name, [Node(node.name, node.op_type) for node in part.get_nodes()])
            for part in session.get_provider_graph_assignment_info()
        ]
        graph = Path(saved).read_bytes() if recipe.saves_graph else b""
        return session, Attempt(log=peek_output(2), partitions=partitions, saved_graph=graph)

    def _session(self, recipe: Recipe, config: Mapping[str, str], saved: str) -> Any:
        choice, settings = self.choice, self._ort.SessionOptions()
        settings.intra_op_num_threads = 1  # parallelism comes from the lanes
        settings.optimized_model_filepath = saved
        for name, extent in recipe.extents:
            settings.add_free_dimension_override_by_name(name, extent)
        for key, value in config.items():
            settings.add_session_config_entry(key, value)
        if choice.device is not None:
            settings.add_provider_for_devices([self._devices[choice.device]], choice.options)
        providers = [(choice.name, choice.options)] if choice.device is None else None
        return self._ort.InferenceSession(recipe.content, settings, providers, enable_fallback=0)
