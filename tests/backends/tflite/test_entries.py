"""A `tflite` entry's keys, its package, and where its C library comes from."""

import importlib.util
import os
import sys
import zipfile

import pytest

from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.backends.runner.client import find_runner
from harness.devices.transport.local import LocalTransport
from harness.errors import ConfigError, DeviceError
from tests.support.graphs import entry
from tests.support.tflite import add, c_library, empty_library

VARIABLE = "HARNESS_TFLITE_PACKAGE"


def backend(keys, folder=None):
    return create_backend(entry(f"{{backend: tflite, {keys}}}", **{"folder": folder} if folder else {}))


def write_aar(path, members):
    with zipfile.ZipFile(path, "w") as aar:
        for name, content in {"classes.jar": b"", **members}.items():
            aar.writestr(name, content)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("delegate: xnpack", 'unknown delegate "xnpack" in device "device"; did you mean "xnnpack"'),
        ("delegate: hexagon", "give nnapi, gpu, xnnpack, or an external delegate's library"),
        ("delegate: gpu", "no Python package has the GPU delegate"),
        ("delegate: nnapi", "no Python package has the NNAPI delegate.*com.google.ai.edge.litert"),
        ("delegate: nnapi, adb: {}", 'needs TFLite\'s C library as "library".*com.google.ai.edge.litert'),
        ("delegate: xnnpack, delegate_options: {a: b}", "are for an external delegate"),
        ("delegate: libx.so, delegate_options: [a]", "must be a mapping"),
        ("delegate: libx.so, delegate_options: {a: [b]}", "must be a single value"),
        ("library: libx.so, accelerator: npu", 'add "delegate: nnapi"'),
        ("library: libx.so, package: tflite-runtime", 'unknown key "package"'),
        ("libary: libx.so", 'did you mean "library"'),
        ("package: tensorflow", "must be ai-edge-litert or tflite-runtime"),
    ],
)
def test_a_wrong_entry_names_its_place_and_the_way_out(keys, message):
    with pytest.raises(ConfigError, match=f"devices.yaml:1: .*{message}"):
        backend(keys)


@pytest.mark.parametrize("package", ["ai-edge-litert", "tflite-runtime"])
def test_the_entry_or_the_environment_chooses_the_package(monkeypatch, package):
    monkeypatch.setenv(VARIABLE, package)
    by_environment = backend("")
    monkeypatch.setenv(VARIABLE, "overruled")
    by_entry = backend(f"package: {package}")
    monkeypatch.setitem(sys.modules, package.replace("-", "_"), None)
    for chosen in (by_environment, by_entry):
        with pytest.raises(DeviceError, match=f"{package} is not installed; run: pip install"):
            chosen.open()
    with pytest.raises(ConfigError, match=f'{VARIABLE} is "overruled"'):
        backend("")


def test_the_package_in_use_is_the_one_that_was_asked_for():
    installed = "ai-edge-litert" if importlib.util.find_spec("ai_edge_litert") else "tflite-runtime"
    with backend("") as opened:
        assert opened.identity.details["package"] == (os.environ.get(VARIABLE) or installed)


def test_the_runners_abi_is_taken_from_an_aar(tmp_path):
    abi, _ = find_runner(LocalTransport(tmp_path))
    members = {f"jni/{name}/libtensorflowlite_jni.so": b"another machine's" for name in ("arm64-v8a", "x86")}
    write_aar(
        tmp_path / "a.aar", {**members, f"jni/{abi}/libtensorflowlite_jni.so": c_library().read_bytes()}
    )
    with backend("library: [absent.aar, a.aar, libabsent.so], delegate: xnnpack", tmp_path) as opened:
        assert opened.identity.details["version"] == "2.17.1"
        assert opened.run(add().job()).ending is Ending.COMPUTED


@pytest.mark.parametrize(
    ("library", "message"),
    [
        ("libs/absent.aar", "libs/absent.aar does not exist. For Android, download"),
        ("[absent.aar, libabsent.so]", "absent.aar does not exist, and the device cannot load libabsent.so"),
        ("text.aar", "text.aar cannot be read as an AAR"),
        ("text.so", "cannot load .*text.so"),
        ("java.aar", "java.aar holds no libtensorflowlite_jni.so"),
        ("mips.aar", "mips.aar has TFLite for mips, but the runner's ABI is"),
        (empty_library, "its library lacks TfLiteVersion"),
    ],
)
def test_a_library_that_cannot_serve(tmp_path, library, message):
    for name in ("text.aar", "text.so"):
        (tmp_path / name).write_text("<html>404</html>")
    write_aar(tmp_path / "java.aar", {})
    write_aar(tmp_path / "mips.aar", {"jni/mips/libtensorflowlite_jni.so": b""})
    keys = f"library: {library() if callable(library) else library}"
    with pytest.raises(DeviceError, match=message), backend(keys, tmp_path):
        pass
