import codecs

import pytest

from harness import bundled
from harness.backends.registry import create_backend
from harness.devices.config import load_config
from harness.errors import ConfigError

PIXEL = 'devices:\n  pixel:\n    backend: nnapi\n    adb: {model: "Pixel*"}\n'


def load(tmp_path, content):
    path = tmp_path / "devices.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    config = load_config(path)
    for entry in config.entries.values():
        create_backend(entry)
    return config


def test_the_bundled_file_is_the_default_and_is_valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = load_config()
    assert config.path == bundled.DEVICES
    assert {"reference", "tflite", "pixel"} <= {e.name for e in config.entries.values() if create_backend(e)}
    (tmp_path / "devices.yaml").write_text("devices: {mine: {backend: reference}}")
    assert {"reference", "tflite", "mine"} <= load_config().entries.keys()
    assert "pixel" not in load_config().entries


@pytest.mark.parametrize(
    "content",
    [PIXEL.replace("\n", "\r\n"), codecs.BOM_UTF8 + PIXEL.encode(), PIXEL.encode("utf-16"), "---\n" + PIXEL],
    ids=["crlf", "bom", "utf-16", "marker"],
)
def test_ordinary_ways_of_saving(tmp_path, content):
    assert (
        create_backend(load(tmp_path, content).entries["pixel"]).settings.finder.selectors[0].model
        == "Pixel*"
    )


@pytest.mark.parametrize("serial", ["12345678", "0123456701", "1e5", "1_000", "12:30", "0x1F", "no"])
def test_an_unquoted_serial_is_kept_as_typed(tmp_path, serial):
    config = load(tmp_path, f"devices:\n  7:\n    backend: nnapi\n    adb:\n      serial: {serial}\n")
    assert create_backend(config.entries["7"]).settings.finder.selectors[0].serial == serial


def test_anchors_and_merges(tmp_path):
    text = (
        "devices: {a: &a {backend: nnapi, accelerator: x, execute_timeout: 2}, b: {<<: *a, accelerator: y}}"
    )
    backend = create_backend(load(tmp_path, text).entries["b"])
    assert (backend.engine.accelerator, backend.deadlines.execute) == ("y", 2)


def test_a_library_is_relative_to_the_file_unless_it_is_a_bare_name_of_the_device(tmp_path):
    (tmp_path / "here.so").touch()
    text = "devices:\n" + "".join(
        f"  {name}: {{backend: nnapi, library: {library}}}\n"
        for name, library in (("a", "here.so"), ("b", "libs/there.so"), ("c", "libvendor.so"))
    )
    entries = load(tmp_path, text).entries
    libraries = [create_backend(entries[name]).engine.library for name in "abc"]
    assert libraries == [tmp_path / "here.so", tmp_path / "libs/there.so", "libvendor.so"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            PIXEL + "    acelerator: auto\n",
            ':5: unknown key "acelerator" in device "pixel"; did you mean "accelerator"?',
        ),
        (
            PIXEL.replace("model", "modle"),
            ':4: unknown key "modle" in "adb" of device "pixel"; did you mean "model"?',
        ),
        (
            PIXEL.replace("backend", "backnd"),
            ':3: unknown key "backnd" in device "pixel"; did you mean "backend"?',
        ),
        (
            PIXEL.replace("nnapi", "napi"),
            ':3: unknown backend "napi" in device "pixel"; did you mean "nnapi"?',
        ),
        (PIXEL.replace("    backend: nnapi\n", ""), ':3: device "pixel" needs a "backend"'),
        (PIXEL + "    backend: tflite\n", ':5: "backend" appears twice'),
        (PIXEL + "    accelerator:\n", ':5: "accelerator" in device "pixel" has no value'),
        (PIXEL + "    accelerator: [a, b]\n", "must be a single value"),
        (
            PIXEL + "    execute_timeout: soon\n",
            ':5: "execute_timeout" in device "pixel" is "soon", but must be a number',
        ),
        (PIXEL + "    abi: arm64\n", 'did you mean "arm64-v8a"?'),
        (PIXEL + "    env: {a b: c}\n", "cannot name an environment variable"),
        (PIXEL + "    launcher: [qemu]\n", 'cannot go with "adb"'),
        (PIXEL.replace('model: "Pixel*"', "port: 70000"), "at most 65535"),
        (PIXEL.replace("    adb", "\tadb"), "indent with spaces, not tabs"),
        ("format_version:\xa01\ndevices:\n", "line 1 has a no-break space"),
        ("devices:\n  a:\n    backend: nnapi\n    reboot:\xa0true\n", "line 4 has a no-break space"),
        (PIXEL.replace("devices", "device"), 'a top-level "devices:" key'),
        ("devices: [pixel]", '"devices" must be a mapping'),
        ("devices: {'a,b': {backend: reference}}", "cannot name a device"),
        (
            "devices: {x: {backend: reference, faults: [activation-droped]}}",
            'did you mean "activation-dropped"?',
        ),
        ("devices: {x: {backend: reference, rounding: up}}", "must be one of double, single, ideal"),
        ("format_version: 2\n" + PIXEL, "format version 2, and this release reads up to 1; upgrade"),
        ("", "it is empty"),
        ("# caf\xe9\n".encode("latin-1"), "save it as UTF-8"),
        ("[" * 10_000, "nested too deeply"),
        (" " * (2 << 20), "over the limit of 1 MiB"),
    ],
    ids=range(26),
)
def test_an_error_names_the_place_and_the_way_out(tmp_path, content, message):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, content)
    assert str(caught.value).startswith(str(tmp_path / "devices.yaml"))
    assert message in str(caught.value)


def test_an_unknown_device(tmp_path):
    with pytest.raises(ConfigError, match='no device is named "pixl"; did you mean "pixel"'):
        load(tmp_path, PIXEL).select(["pixl"])
