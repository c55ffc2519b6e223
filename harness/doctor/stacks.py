"""The ways to reach a device's NPU, best first, each with its entry and the files that the user must get."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.backends.litert.libraries import RELEASE as LITERT_RELEASE
from harness.doctor.chips import Chip, Vendor
from harness.doctor.inventory import Inventory

_GOOGLE = "in Google's Maven repository"
_CENTRAL = "in Maven Central"
_TFLITE_AAR = {"libs/litert.aar": f"com.google.ai.edge.litert:litert 1.x, {_GOOGLE}"}
_TFLITE_FOR_LINUX = "libtensorflowlite_c.so"
_LITERT_ON_MEDIATEK = ("MT6878", "MT6897", "MT6983", "MT6985", "MT6989", "MT6990", "MT6991")

#: By the delegate's file: what to call it, the end of its entry's name, and its options.
_DELEGATES: dict[str, tuple[str, str, dict[str, str]]] = {
    "libvx_delegate.so": ("VeriSilicon's VX delegate", "vx", {}),
    "libQnnTFLiteDelegate.so": ("Qualcomm's TFLite delegate", "qnn", {"backend_type": "htp"}),
    "libteflon.so": ("Mesa's Teflon delegate", "teflon", {}),
    "libarmnn_delegate.so": ("Arm NN's delegate", "armnn", {}),
}
#: Stacks that run only what their own tools have compiled, by the file that marks them.
_AHEAD_OF_TIME = {
    "libethosu_delegate.so": "Arm's Ethos-U delegate",
    "libneutron_delegate.so": "NXP's Neutron delegate",
    "librknnrt.so": "Rockchip's RKNN runtime",
    "libhailort.so*": "Hailo's runtime",
}
#: The kernel's driver of an NPU, with what it lacks when no stack is found.
_NODES = {
    "galcore": "the VX delegate, libvx_delegate.so, from the board's BSP",
    "ethosu*": "the Ethos-U delegate, from the board's BSP",
    "neutron*": "the Neutron delegate, from the board's BSP",
    "rknpu": "librknnrt.so, from Rockchip's rknn-toolkit2",
    "hailo*": "HailoRT, from Hailo",
}


@dataclass(frozen=True)
class Stack:
    title: str
    suffix: str = ""  # of its entry's name
    keys: Mapping[str, object] = field(default_factory=dict)  # its entry; empty if no backend can drive it
    #: Paths from the folder of `devices.yaml`, with where each comes from.
    needs: Mapping[str, str] = field(default_factory=dict)


def stacks_of(chip: Chip, inventory: Inventory) -> list[Stack]:
    """NNAPI is not among them, since only running it tells which drivers it has."""
    return list(_on_android(chip, inventory) if inventory.is_android else _on_linux(chip, inventory))


def nnapi(drivers: Sequence[str]) -> Stack:
    keys = {"backend": "nnapi", "accelerator": drivers[0] if len(drivers) == 1 else "all"}
    return Stack(f"NNAPI, with {', '.join(drivers)}", "nnapi", keys)


def cpu_only(abi: str, has_wheel: bool) -> Stack:
    """For a board with no stack. `has_wheel` is whether this host's ONNX Runtime is built for it too."""
    title = "no NPU stack was found; ONNX Runtime on its CPU shows that the link works"
    if has_wheel:
        return Stack(title, "cpu", {"backend": "onnxruntime"})
    library = f"libs/{abi}/libonnxruntime.so"
    source = f"libonnxruntime.so.VERSION in ONNX Runtime's release or wheel for {abi}, or a build of yours"
    return Stack(title, "cpu", {"backend": "onnxruntime", "library": library}, {library: source})


def _on_android(chip: Chip, inventory: Inventory) -> Iterator[Stack]:
    if chip.vendor == Vendor.QUALCOMM:
        yield from _qualcomm(chip.hexagon)
    elif chip.model.upper().startswith(_LITERT_ON_MEDIATEK):
        yield _mediatek()
    elif adapter := inventory.find("libneuron*adapter*.so"):
        yield Stack(
            f"MediaTek's Neuron, in {adapter}; LiteRT does not list this chip, so NNAPI is its way in"
        )
    elif chip.vendor == Vendor.GOOGLE:
        yield Stack("LiteRT needs models compiled ahead of time for this chip, so NNAPI is its way in")
    gpu = {"libs/litert-gpu.aar": f"com.google.ai.edge.litert:litert-gpu of that version, {_GOOGLE}"}
    keys = {"backend": "tflite", "library": "libs/litert.aar", "delegate": "gpu", "libraries": [*gpu]}
    yield Stack("the GPU, through TFLite's GPU delegate", "gpu", keys, _TFLITE_AAR | gpu)


def _qualcomm(hexagon: int) -> Iterator[Stack]:
    runtime = f"com.qualcomm.qti:qnn-runtime, {_CENTRAL}"
    kind = "Dsp" if hexagon == 66 else "Htp"
    if hexagon:
        libraries = f"libs/qnn-v{hexagon}"
        parts = [kind, "System", f"{kind}V{hexagon}Stub", f"{kind}V{hexagon}Skel"]
        names = [f"libQnn{part}.so" for part in parts + (["HtpPrepare"] if kind == "Htp" else [])]
        needs = {f"{libraries}/{name}": f"jni/arm64-v8a in the AAR of {runtime}" for name in names}
    else:  # it has every generation's
        libraries = "libs/qnn-runtime.aar"
        needs = {libraries: runtime}
    shared = {"libraries": [libraries], "relaxed": True}
    if kind == "Htp":
        aar = "libs/onnxruntime-qnn.aar"
        yield Stack(
            "the Hexagon, through ONNX Runtime",
            "qnn",
            {"backend": "onnxruntime", "provider": "qnn", "library": aar, **shared},
            {aar: f"com.microsoft.onnxruntime:onnxruntime-android-qnn, {_CENTRAL}", **needs},
        )
    delegate = "libs/libQnnTFLiteDelegate.so"
    source = f"jni/arm64-v8a in the AAR of com.qualcomm.qti:qnn-litert-delegate, {_CENTRAL}"
    keys = {"backend": "tflite", "library": "libs/litert.aar", "delegate": delegate}
    yield Stack(
        "the Hexagon, through Qualcomm's TFLite delegate",
        "qnn-tflite",
        {**keys, "delegate_options": {"backend_type": kind.lower()}, **shared},
        {**_TFLITE_AAR, delegate: source, **needs},
    )


def _mediatek() -> Stack:
    aar, folder = f"libs/litert-{LITERT_RELEASE}.aar", "libs/mediatek"
    source = "litert_npu_runtime_libraries_jit.zip, among the files of LiteRT's releases on GitHub"
    needs = {f"{folder}/libLiteRt{part}_MediaTek.so": source for part in ("Dispatch", "CompilerPlugin")}
    keys = {"backend": "litert", "accelerator": "npu", "library": aar}
    return Stack(
        "MediaTek's NPU, through LiteRT",
        "npu",
        {**keys, "dispatch": folder, "compiler_plugin": folder, "relaxed": True},
        {aar: f"com.google.ai.edge.litert:litert {LITERT_RELEASE}, {_GOOGLE}", **needs},
    )


def _on_linux(chip: Chip, inventory: Inventory) -> Iterator[Stack]:
    found = [*_delegates(inventory), *_providers(inventory)]
    for pattern, title in _AHEAD_OF_TIME.items():
        if path := inventory.find(pattern):
            way = "it runs only models compiled for it, so wrap its tools in a `command` entry"
            found.append(Stack(f"{title}, in {path}; {way}"))
    yield from found
    if found:
        return
    for pattern, lack in _NODES.items():
        if node := inventory.find(pattern):
            yield Stack(f"an NPU's driver, {node}, with no library for it; install {lack}")
    if chip.hexagon:
        yield Stack("a Hexagon, with no library for it; install Qualcomm's AI Runtime (QAIRT) on the board")


def _delegates(inventory: Inventory) -> Iterator[Stack]:
    library, needs = inventory.find(f"{_TFLITE_FOR_LINUX}*"), {}
    if not library:
        library = f"libs/{_TFLITE_FOR_LINUX}"
        needs = {library: "the board's BSP, or a build of TensorFlow Lite's C library of the BSP's version"}
    for name, (title, suffix, options) in _DELEGATES.items():
        if path := inventory.find(name):
            keys: dict[str, object] = {"backend": "tflite", "library": library, "delegate": path}
            if options:
                keys |= {"delegate_options": options, "relaxed": True}
            yield Stack(f"{title}, in {path}", suffix, keys, needs)


def _providers(inventory: Inventory) -> Iterator[Stack]:
    runtime, hexagon = inventory.find("libonnxruntime.so*"), inventory.find("libQnnHtp.so")
    if runtime and hexagon:
        keys = {"backend": "onnxruntime", "provider": "qnn", "library": runtime}
        yield Stack(
            f"the Hexagon, through {runtime}, if that was built with Qualcomm's provider",
            "onnx",
            {**keys, "provider_options": {"backend_path": hexagon}, "relaxed": True},
        )
    elif hexagon and not inventory.find("libQnnTFLiteDelegate.so"):
        lack = "libQnnTFLiteDelegate.so from Qualcomm's AI Runtime (QAIRT)"
        yield Stack(f"Qualcomm's runtime, in {hexagon}, with nothing that drives it; install {lack}")
