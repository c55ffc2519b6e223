"""Each device here is a folder laid out as its image is, which the real script reads."""

import shlex
import shutil
import subprocess

import pytest

from harness.backends.registry import create_backend
from harness.devices.config import load_config
from harness.doctor import inventory
from harness.doctor.advice import advise, as_yaml
from harness.doctor.chips import chip_of
from harness.doctor.stacks import stacks_of
from harness.doctor.visits import Visit

TREE = "sys/firmware/devicetree/base/compatible"


def phone(maker="", model="", platform="", files=()):
    names = {"ro.soc.manufacturer": maker, "ro.soc.model": model, "ro.board.platform": platform}
    return {"ro.build.version.sdk": "35", **names}, dict.fromkeys(files, "")


def board(compatible, *files):
    return {}, {TREE: compatible.replace(" ", "\0") + "\0", **dict.fromkeys(files, "")}


DEVICES = {
    "galaxy": phone("QTI", "SM8650", "pineapple"),
    "android-11": phone(platform="kona"),
    "unlisted": phone("QTI", "SM9999"),
    "unlisted-with-skeleton": phone("QTI", "SM9999", files=["vendor/lib/rfsa/adsp/libQnnHtpV85Skel.so"]),
    "dimensity": phone("Mediatek", "MT6989"),
    "helio": phone("unknown", "unknown", "mt6785", ["vendor/lib64/libneuron_adapter_mgvi.so"]),
    "pixel": phone("Google", "Tensor G4"),
    "imx8": board(
        "fsl,imx8mp-evk fsl,imx8mp",
        "dev/galcore",
        "usr/lib/libvx_delegate.so",
        "usr/lib/libtensorflowlite_c.so",
    ),
    "imx93": board("fsl,imx93-11x11-evk fsl,imx93", "dev/ethosu0", "usr/lib/libethosu_delegate.so"),
    "rb3": board(
        "qcom,qcs6490-rb3gen2 qcom,qcm6490",
        *(f"usr/lib/{name}" for name in ("libQnnHtp.so", "libQnnTFLiteDelegate.so", "libonnxruntime.so.1")),
    ),
    "vim3": board("khadas,vim3 amlogic,a311d amlogic,g12b", "usr/lib/teflon/libteflon.so"),
    "rock": board("radxa,rock-5b rockchip,rk3588", "dev/rknpu"),
}


def inventory_of(device, root, shell=("sh",)):
    properties, files = device
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    cases = "".join(f"{key}) echo {shlex.quote(value)};;" for key, value in properties.items())
    script = f"getprop() {{ case $1 in {cases} esac; }}\n{inventory.script(str(root))}"
    done = subprocess.run([*shell, "-c", script], capture_output=True, text=True, check=True)
    return inventory.Inventory.read(done.stdout)


def advice_on(name, folder, model="Model 1"):
    (root := folder / "the $(root)").mkdir(exist_ok=True)
    found = inventory_of(DEVICES[name], root)
    reach = {"adb": {"model": model}} if found.is_android else {"ssh": {"host": "board"}}
    visit = Visit(model, "here", reach, chip_of(found), stacks_of(chip_of(found), found))
    return advise([visit], folder)[0]


@pytest.mark.parametrize(
    ("name", "chip", "suffixes", "words"),
    [
        ("galaxy", "Qualcomm SM8650, with a Hexagon v75", "qnn qnn-tflite gpu", "libQnnHtpV75Skel.so"),
        ("android-11", "Qualcomm SM8250, with a Hexagon v66", "qnn-tflite gpu", "libQnnDspV66Stub.so"),
        ("unlisted", "Qualcomm SM9999", "qnn qnn-tflite gpu", "needs libs/qnn-runtime.aar"),
        ("unlisted-with-skeleton", "Qualcomm SM9999, with a Hexagon v85", "qnn qnn-tflite gpu", "V85Stub"),
        ("dimensity", "MediaTek MT6989", "npu gpu", "libLiteRtDispatch_MediaTek.so"),
        ("helio", "MediaTek MT6785", "gpu", "Neuron, in /vendor/lib64/libneuron_adapter_mgvi.so"),
        ("pixel", "Google Tensor G4", "gpu", "ahead of time"),
        ("imx8", "NXP IMX8MP", "vx", "in /usr/lib/libvx_delegate.so"),
        ("imx93", "NXP IMX93", "", "`command` entry"),
        ("rb3", "Qualcomm QCM6490, with a Hexagon v68", "qnn onnx", "needs libs/libtensorflowlite_c.so"),
        ("vim3", "Amlogic G12B", "teflon", "/usr/lib/teflon/libteflon.so"),
        ("rock", "Rockchip RK3588", "", "/dev/rknpu, with no library for it; install librknnrt.so"),
    ],
)
def test_a_device_gets_its_chip_its_stacks_and_entries_that_load(tmp_path, name, chip, suffixes, words):
    advice = advice_on(name, tmp_path)
    assert advice.lines[0] == f"chip: {chip}"
    assert [each.name for each in advice.suggestions] == [f"model-1-{end}" for end in suffixes.split()]
    assert words in "\n".join(advice.lines)

    (tmp_path / "devices.yaml").write_text("\n  ".join(["devices:", *as_yaml(advice.suggestions)]))
    for entry in load_config(tmp_path / "devices.yaml").select(each.name for each in advice.suggestions):
        create_backend(entry)  # it refuses a key or a value that it does not know


def test_only_the_files_that_are_missing_are_asked_for(tmp_path):
    wanted = advice_on("galaxy", tmp_path).suggestions[0].missing
    assert len(wanted) == 6
    for path in wanted[1:]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    advice = advice_on("galaxy", tmp_path)
    assert advice.suggestions[0].missing == wanted[:1]
    assert "qnn-runtime" not in "\n".join(advice.lines)
    assert advice_on("imx8", tmp_path).suggestions[0].missing == []


@pytest.mark.parametrize("model", ["moto g(8) #2: 'plus'", "- $(reboot)", "0123", "红米", "null"])
def test_a_model_stays_text(tmp_path, model):
    (suggestion,) = advice_on("pixel", tmp_path, model).suggestions
    (tmp_path / "devices.yaml").write_text("\n  ".join(["devices:", *as_yaml([suggestion])]))
    (entry,) = load_config(tmp_path / "devices.yaml").select([suggestion.name])
    assert entry.options.section("adb").text("model") == model
    assert shlex.quote(suggestion.name) == suggestion.name


def test_models_that_are_spelt_alike_get_different_names(tmp_path):
    found = inventory_of(DEVICES["pixel"], tmp_path)
    visits = [Visit(model, "", stacks=stacks_of(chip_of(found), found)) for model in ("A+", "A")]
    assert [advice.suggestions[0].name for advice in advise(visits, tmp_path)] == ["a-gpu", "a-2-gpu"]


@pytest.mark.skipif(not shutil.which("busybox"), reason="it needs BusyBox")
def test_busybox_reads_the_same(tmp_path):
    found = inventory_of(DEVICES["rb3"], tmp_path, ("busybox", "sh"))
    assert len(found.files) == 3
    assert found == inventory_of(DEVICES["rb3"], tmp_path)
