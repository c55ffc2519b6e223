"""The real LiteRT on the lab's phones: adb, the runner, and libraries that were pushed."""

from tests.support.cli import run
from tests.support.lab import needs_lab

pytestmark = needs_lab


def run_on_phone(specs, keys):
    return run(
        specs.parent, specs, "--device", "it", config=f"it: {{backend: litert, adb: {{}}, {keys}}}", lab=[]
    )


def test_the_library_is_pushed_and_proves_delegation_there(specs, real_library):
    finished = run_on_phone(specs, f"accelerator: cpu, library: {real_library}")
    assert {result["case"]: result["status"] for result in finished.results} == {
        "add": "pass",
        "lsh": "fallback",
    }
    identity = finished.run["devices"]["it"]
    assert (identity["type"], identity["simulated"], identity["details"]["model"]) == (
        "cpu",
        True,
        "Pixel Lab",
    )


def test_the_gpu_accelerator_is_pushed_beside_it(specs):
    finished = run_on_phone(specs, "accelerator: gpu, env: {VK_ICD_FILENAMES: absent.json}")
    assert finished.code == 3
    assert "LiteRT GPU WebGPU computes no" in finished.run["problems"][0]["message"]


def test_a_vendors_libraries_find_one_another_there(specs, build_library):
    vendor = specs.parent / "vendor"
    complain = (
        '#include <stdio.h>\n__attribute__((constructor)) void f(void) { fputs("No NPU.\\n", stderr); }'
    )
    sdk = build_library(vendor / "libsdk.so.1", complain)
    build_library(vendor / "libLiteRtCompilerPlugin_Some.so", "", sdk)
    build_library(vendor / "libLiteRtDispatch_Some.so", "", sdk)
    finished = run_on_phone(specs, "accelerator: npu, dispatch: vendor, compiler_plugin: vendor")
    assert (finished.code, finished.statuses["pass"]) == (3, 0)
    message = finished.run["problems"][0]["message"]
    assert all(words in message for words in ("LiteRT Dispatch_Some", "No NPU.", "/data/local/tmp/")), message


def test_a_vendors_folder_is_there_before_the_runner_starts(specs, build_library):
    """Android's linker drops a folder of LD_LIBRARY_PATH that it does not find at `exec`."""
    check = """
        #include <dirent.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        __attribute__((constructor)) void f(void) {
            char file[999];
            snprintf(file, sizeof file, "%s/libLiteRtDispatch_Some.so", getenv("LD_LIBRARY_PATH"));
            if (access(file, R_OK)) fputs("The folder came too late.", stderr), _exit(9);
        }
    """
    vendor = specs.parent / "vendor"
    for name in ("libLiteRtCompilerPlugin_Some.so", "libLiteRtDispatch_Some.so", "libcheck.so"):
        build_library(vendor / name, check if name == "libcheck.so" else "")
    keys = "accelerator: npu, dispatch: vendor, compiler_plugin: vendor, env: {LD_PRELOAD: libcheck.so}"
    log = specs.parent / "log.txt"
    config = f"it: {{backend: litert, adb: {{}}, {keys}}}"
    finished = run(specs.parent, specs, "--device", "it", "--log-file", log, config=config, lab=[])
    assert "LiteRT Dispatch_Some computes no small ADD" in finished.run["problems"][0]["message"]
    assert 0 < log.read_text().index("/folder-") < log.read_text().index("starting the runner")
