"""Chooses one execution provider, built in or a plug-in, from those that a loaded ONNX Runtime has."""

import importlib
import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, Self

from harness.devices.options import Options
from harness.errors import DeviceError, suggest
from harness.formats.onnx.runtime import disable_telemetry

KEYS = ("provider", "provider_options", "provider_library")
CPU = "CPUExecutionProvider"
HARDWARE = ("cpu", "gpu", "accelerator")  # as ONNX Runtime numbers them

_SUFFIX = "executionprovider"
_ON_THE_CPU = ("cpu", "xnnpack", "dnnl")
_HEXAGON = "libQnnHtp.so"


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

    @property
    def registered_as(self) -> str:
        return "QNNExecutionProvider" if self.name == "qnn" else self.name

    def failure(self, library: object, reason: object) -> DeviceError:
        return DeviceError(f"cannot load the provider {self.name} from {library}: {reason}")


@dataclass(frozen=True)
class PlugIn:
    library: Path | str  # the second is a bare name, on a device
    package: str = ""  # the installed one that it comes from

    @classmethod
    def installed(cls, provider: Provider) -> Self | None:
        names = (f"onnxruntime_{provider.name}", f"onnxruntime_ep_{provider.name}")
        name = next((each for each in names if each.isidentifier() and importlib.util.find_spec(each)), "")
        if not name:
            return None
        disable_telemetry()  # the package may load ONNX Runtime
        try:
            return cls(Path(importlib.import_module(name).get_library_path()), name)
        except Exception as error:
            raise provider.failure(name, error) from None

    @property
    def details(self) -> dict[str, str]:
        return {self.package.replace("_", "-"): metadata.version(self.package)} if self.package else {}


class Device(NamedTuple):
    """A provider on one piece of hardware."""

    provider: str
    hardware: str
    library: str


class Offer(NamedTuple):
    """What ONNX Runtime has, once the plug-in is registered."""

    version: str
    built_in: Sequence[str]
    devices: Sequence[Device]
    is_x86: bool


@dataclass(frozen=True)
class Choice:
    name: str  # in full
    device: int | None  # a plug-in's, among the offer's
    options: Mapping[str, str]
    type: str
    is_emulator: bool
    details: dict[str, str]

    @property
    def driver(self) -> str:
        chip = f" (Hexagon, soc_model {self.options['soc_model']})" if self.is_emulator else ""
        return f"ONNX Runtime {self.name.removesuffix('ExecutionProvider')}{chip}"


def choose(provider: Provider, plug_in: PlugIn | None, offer: Offer, advice: str = "") -> Choice:
    """Raises `DeviceError`. `advice` says where to get a provider that is absent."""
    if plug_in:
        device = _best_device(plug_in, offer.devices)
        name, kind, library = offer.devices[device]
        hexagon = str(Path(library).with_name(_HEXAGON)) if plug_in.package else _HEXAGON
    else:
        device, name, hexagon = None, _built_in(provider, offer, advice), _HEXAGON
        kind = "cpu" if provider.name in _ON_THE_CPU else "unknown"
    options, is_emulator = dict(provider.options), False
    if provider.name == "qnn":
        options, kind, is_emulator = _for_qnn(options, hexagon, kind, offer.is_x86)
    # Another host has its packages in another place, and is the same device.
    shown = {key: Path(value).name if key == "backend_path" else value for key, value in options.items()}
    versions = {"onnxruntime": offer.version, "onnx": metadata.version("onnx")}
    details = versions | (plug_in.details if plug_in else {}) | shown
    return Choice(name, device, options, kind, is_emulator, details)


def _best_device(plug_in: PlugIn, devices: Sequence[Device]) -> int:
    own = [at for at, each in enumerate(devices) if Path(each.library).name == Path(plug_in.library).name]
    if not own:
        raise DeviceError(f"the provider in {plug_in.library} finds no device to compute on")
    return max(own, key=lambda at: HARDWARE.index(devices[at].hardware))


def _built_in(provider: Provider, offer: Offer, advice: str) -> str:
    known = {_short(name): name for name in offer.built_in}
    if provider.name in known:
        return known[provider.name]
    hint = suggest(provider.name, known) or (
        f'; it has {", ".join(known)}, and a plug-in needs "provider_library"{advice and f". {advice}"}'
    )
    raise DeviceError(f'ONNX Runtime {offer.version} has no provider "{provider.name}"{hint}')


def _for_qnn(
    given: dict[str, str], hexagon: str, hardware: str, is_x86: bool
) -> tuple[dict[str, str], str, bool]:
    """Its options, what computes, and whether that is the emulator. Its backend settles both."""
    # Otherwise the first and last Q and DQ go to the CPU.
    options = {"offload_graph_io_quantization": "0", **given}
    if not options.keys() & {"backend_path", "backend_type"}:
        options["backend_path"] = hexagon
    backend = Path(options.get("backend_path", options.get("backend_type", ""))).name.lower()
    if "htp" not in backend:
        return options, next((each for each in ("cpu", "gpu") if each in backend), hardware), False
    # Without a chip, the emulator does not compile float32. A real one is found, and must not be overruled.
    return ({"soc_model": "57", **options} if is_x86 else options), "accelerator", is_x86


def _short(name: str) -> str:
    return name.lower().removesuffix(_SUFFIX)
