"""Loads ONNX Runtime with one execution provider, built in or a plug-in, and makes its sessions."""

import importlib
import importlib.util
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from harness.devices.options import Options
from harness.errors import DeviceError, suggest
from harness.formats.onnx.runtime import import_onnxruntime
from harness.imports import require_extra

KEYS = ("provider", "provider_options", "provider_library")
CPU = "CPUExecutionProvider"

_SUFFIX = "executionprovider"
_SHARED_WEIGHTS = "Attempt to replace the existing tensor"
_TYPES = {"CPU": "cpu", "GPU": "gpu", "NPU": "accelerator"}
_ON_THE_CPU = ("cpu", "xnnpack", "dnnl")
# Without a chip, float32 models do not compile. Otherwise the first and last Q and DQ go to the CPU.
_QNN_OPTIONS = {"soc_model": "57", "offload_graph_io_quantization": "0"}


@dataclass(frozen=True)
class Provider:
    """As an entry names it: in lower case, and without `ExecutionProvider`."""

    name: str = "cpu"
    options: Mapping[str, str] = field(default_factory=dict)
    library: Path | None = None

    @classmethod
    def read(cls, options: Options) -> Self:
        given = options.section("provider_options") if "provider_options" in options else None
        return cls(
            _short(options.text("provider", "cpu")),
            {key: given.text(key) for key in given} if given else {},
            options.path("provider_library") if "provider_library" in options else None,
        )


class Runtime:
    """Raises `DeviceError` if ONNX Runtime or the provider cannot be loaded."""

    def __init__(self, provider: Provider) -> None:
        if provider.name == "qnn" and not provider.library:
            require_extra("qnn", "onnx", "onnxruntime", "onnxruntime_qnn")
        require_extra("onnx", "onnx", "onnxruntime")
        self.ort = import_onnxruntime()
        self.options = dict(provider.options)
        self.details = {"onnxruntime": self.ort.__version__, "onnx": metadata.version("onnx")}
        self.is_emulator = False
        self._devices = self._plug_in(provider)
        known = {_short(name): name for name in self.ort.get_available_providers()}
        if self._devices:
            self.name, hardware = self._devices[0].ep_name, self._devices[0].device.type.name
            self.type = _TYPES.get(hardware, "unknown")
            if provider.name == "qnn" and hardware == "CPU" and "htp" in str(self.options).lower():
                self.type, self.is_emulator = "accelerator", True
        elif provider.name in known:
            self.name, self.type = known[provider.name], "cpu" if provider.name in _ON_THE_CPU else "unknown"
        else:
            advice = (
                suggest(provider.name, known)
                or f'; it has {", ".join(known)}, and a plug-in needs "provider_library"'
            )
            raise DeviceError(
                f'ONNX Runtime {self.ort.__version__} has no provider "{provider.name}"{advice}'
            )
        # Another host has its packages in another place, and is the same device.
        self.details |= {
            key: Path(value).name if key == "backend_path" else value for key, value in self.options.items()
        }

    def session(
        self,
        model: bytes,
        *,
        allow_cpu: bool = False,
        optimized: str = "",
        extents: Iterable[tuple[str, int]] = (),
    ) -> Any:
        """`optimized` is a file in which to save the graph that it runs. `extents` settle symbolic ones."""
        settings = self.ort.SessionOptions()
        for name, extent in extents:
            settings.add_free_dimension_override_by_name(name, extent)
        settings.intra_op_num_threads = 1  # parallelism comes from the lanes
        settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        if self.name == CPU:
            # Or 8-bit sums saturate on some x86 processors, and results would depend on the host.
            settings.add_session_config_entry("session.x64quantprecision", "1")
            # Or a MatMul with quantised weights gets its activations in 8 bits, even if they have 16.
            settings.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
            settings.optimized_model_filepath = optimized
            if _omits_zero_points(model):  # the first setting would add a scalar one, even for a channel
                settings.add_session_config_entry("session.disable_quant_qdq", "1")
        elif not allow_cpu:
            settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        if self._devices:
            settings.add_provider_for_devices(self._devices[:1], self.options)
        providers = None if self._devices else [(self.name, self.options)]
        try:
            return self.ort.InferenceSession(model, settings, providers, enable_fallback=0)
        except Exception as error:
            if self.name != CPU or _SHARED_WEIGHTS not in str(error):
                raise
        # That setting trips over int8 weights that two nodes share. Without fusion, nothing saturates either.
        settings.add_session_config_entry("session.disable_quant_qdq", "1")
        return self.ort.InferenceSession(model, settings, providers, enable_fallback=0)

    def _plug_in(self, provider: Provider) -> list[Any]:
        """The devices of the entry's library, or of the package that has that provider; the NPUs first."""
        library = str(provider.library or "")
        packages = (f"onnxruntime_{provider.name}", f"onnxruntime_ep_{provider.name}")
        name = next((each for each in packages if each.isidentifier() and importlib.util.find_spec(each)), "")
        try:
            if name and not library:
                package = importlib.import_module(name)
                library, self.details[name.replace("_", "-")] = (
                    package.get_library_path(),
                    metadata.version(name),
                )
                if provider.name == "qnn" and not self.options.keys() & {"backend_path", "backend_type"}:
                    self.options["backend_path"] = package.get_qnn_htp_path()
            if not library:
                return []
            registered = {"qnn": "QNNExecutionProvider"}.get(provider.name, provider.name)
            self.ort.register_execution_provider_library(registered, library)
        except Exception as error:
            raise DeviceError(
                f"cannot load the provider {provider.name} from {library or name}: {error}"
            ) from None
        if provider.name == "qnn":
            self.options = _QNN_OPTIONS | self.options
        devices = [
            d
            for d in self.ort.get_ep_devices()
            if Path(d.ep_metadata.get("library_path", "")).name == Path(library).name
        ]
        if not devices:
            raise DeviceError(f"the provider in {library} finds no device on this host")
        return sorted(devices, key=lambda each: each.device.type.name, reverse=True)


def _omits_zero_points(model: bytes) -> bool:
    """Whether int8 weights have a scale for each channel, and no zero point."""
    import onnx

    if b"DequantizeLinear" not in model:
        return False
    graph = onnx.load_model_from_string(model).graph
    stored = {each.name: each for each in graph.initializer}
    pairs = (
        (stored.get(node.input[0]), stored.get(node.input[1]))
        for node in graph.node
        if node.op_type == "DequantizeLinear" and len(node.input) > 1 and not any(node.input[2:])
    )
    return any(x and scale and x.data_type == onnx.TensorProto.INT8 and scale.dims for x, scale in pairs)


def _short(name: str) -> str:
    return name.lower().removesuffix(_SUFFIX)
