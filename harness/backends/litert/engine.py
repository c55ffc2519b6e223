"""LiteRT's C library as an engine of the runner. Its jobs and replies are laid out as TFLite's are."""

import struct
from pathlib import Path

from harness.backends.base import Ending, Outcome
from harness.backends.litert.accelerator import Accelerator, Hardware
from harness.backends.litert.libraries import RELEASE, WHERE_TO_GET_IT, Libraries
from harness.backends.runner import wire
from harness.backends.runner.engine import Driver, Encoded, Engine, Loaded, Site
from harness.backends.runner.settings import Library
from harness.backends.tflite.attempt import depends_on_input, lower_sets
from harness.backends.tflite.engine import encode_sets
from harness.devices.options import Options
from harness.errors import DeviceError
from harness.formats.tflite import Lowered
from harness.formats.tflite.model import FlatModel
from harness.ir import Job
from harness.judge.status import Phase

# What LiteRtGetRuntimeAbiVersion must start with. `src/litert.h` has this version's signatures.
KNOWN_ABI = "1.7."

_MAX_RANK = 8
_TYPES = {Hardware.CPU: "cpu", Hardware.GPU: "gpu", Hardware.NPU: "accelerator"}
_IF_ABSENT = {
    Hardware.CPU: "this build lacks XNNPACK",
    Hardware.GPU: "no GPU accelerator, such as libLiteRtClGlAccelerator.so, loads from beside its library",
    Hardware.NPU: "this build cannot use an NPU",
}


class LiteRtEngine(Engine):
    name = "litert"
    needs_canary = False  # the backend insists on one itself, and can say what LiteRT logged

    def __init__(self, options: Options) -> None:
        self.accelerator = Accelerator.read(options)
        self.libraries = Libraries.read(options, for_npu=self.accelerator.hardware is Hardware.NPU)

    def open_arguments(self, site: Site, driver: str) -> bytes:
        hardware = self.accelerator.hardware
        runtime = site.install(self.libraries.runtime_for(site.abi))
        # Where LiteRT looks for accelerators, for dispatch libraries and for compiler plug-ins.
        folders = [site.folder if hardware is each else "" for each in (Hardware.GPU, *[Hardware.NPU] * 2)]
        return b"".join(
            [
                wire.text(runtime) + wire.text(KNOWN_ABI) + struct.pack("<I", hardware.bit),
                wire.pairs(self.accelerator.as_toml),
                *map(wire.text, folders),
            ]
        )

    def loads(self, abi: str) -> list[Library]:
        return [self.libraries.runtime_for(abi)]

    def companions(self, abi: str) -> list[Path]:
        if self.accelerator.hardware is Hardware.GPU:
            return self.libraries.accelerators(abi)
        return self.libraries.vendor_files() if self.accelerator.hardware is Hardware.NPU else []

    def loaded(self, reply: bytes, driver: str) -> Loaded:
        fields, hardware = wire.PayloadReader(reply), self.accelerator.hardware
        if load_error := fields.text():
            raise DeviceError(f"cannot load LiteRT: {load_error}")
        version = fields.text()
        _check_version(version)
        if failure := fields.text():
            raise DeviceError(f"LiteRT could not be set up: {failure}")
        listed = [(fields.text(), fields.word()) for _ in range(fields.word())]
        if not listed:
            raise DeviceError(f"LiteRT has no {hardware} accelerator: {_IF_ABSENT[hardware]}")
        if any(bits != hardware.bit for _, bits in listed):
            names = ", ".join(name for name, _ in listed)
            raise DeviceError(f"LiteRT was asked for the {hardware} alone, but may compute on any of {names}")
        details = {**self.accelerator.details, "litert_abi": version, **self.libraries.details}
        return _LoadedLiteRt(Driver(self._driver_name(listed[0][0]), _TYPES[hardware], details))

    def _driver_name(self, registered: str) -> str:
        """LiteRT's own names for the other two, CpuAccelerator and NpuAccelerator, say nothing."""
        if self.accelerator.hardware is Hardware.GPU:
            return f"LiteRT {registered}"
        return f"LiteRT {self.libraries.vendor_name or 'XNNPACK'}"


class _LoadedLiteRt(Loaded):
    def __init__(self, driver: Driver) -> None:
        self.drivers = [driver]

    def encode(self, job: Job) -> Encoded | Outcome:
        sets = lower_sets(job, built_in=False)
        if isinstance(sets, Outcome):
            return sets
        if obstacle := _obstacle(sets[0]):
            return Outcome(Ending.INEXPRESSIBLE, obstacle, Phase.BUILD)
        if not sets[0].file:
            _name_tensors(sets[0].model)
        return encode_sets(job, sets, delegated=True)


def _name_tensors(model: FlatModel) -> None:
    """Vendors' libraries find tensors by name, and abort on one that has none."""
    for number, subgraph in enumerate(model.subgraphs):
        for index, slot in enumerate(subgraph.slots):
            slot.name = f"tensor_{number}_{index}"


def _obstacle(lowered: Lowered) -> str:
    main = lowered.model.subgraphs[0]
    if any(len(slot.type.shape) > _MAX_RANK for graph in lowered.model.subgraphs for slot in graph.slots):
        return f"a limit of LiteRT: a tensor has at most {_MAX_RANK} axes"
    # The CPU computes such an output as the model is prepared, and LiteRT copies it over the accelerator's.
    if not all(depends_on_input(main, output) for output in main.outputs):
        return "a limit of LiteRT: an output depends on constants alone, so the CPU may compute it unseen"
    return ""


def _check_version(version: str) -> None:
    if not version.startswith(KNOWN_ABI):
        found = f"ABI {version}" if version else f"no LiteRtGetRuntimeAbiVersion, as LiteRT before {RELEASE}"
        raise DeviceError(
            f"its library has {found}, and this release knows only ABI {KNOWN_ABI}x (LiteRT {RELEASE}). "
            f"Signatures differ between versions, so it was not used. {WHERE_TO_GET_IT}"
        )
