"""The real LiteRT of the Python package, through the runner on this host."""

import os
import re
import zipfile
from pathlib import Path

import pytest

from harness import api
from harness.backends import Ending
from harness.backends.registry import create_backend
from harness.devices.config import load_config
from harness.devices.transport.local import LocalTransport
from tests.support.cli import run
from tests.support.graphs import entry
from tests.support.tflite import add_with_each_activation, maximum_twice

ICD = os.environ.get("NPU_HARNESS_LAVAPIPE_ICD")
needs_lavapipe = pytest.mark.skipif(not ICD, reason="set NPU_HARNESS_LAVAPIPE_ICD to lavapipe's lvp_icd.json")


def run_on(specs, keys, spec=""):
    return run(specs.parent, specs / spec, "--device", "it", config=f"it: {{backend: litert, {keys}}}")


def by_case(finished):
    return {result["case"]: (result["status"], result.get("message")) for result in finished.results}


def assert_unusable(finished, *words):
    assert (finished.code, finished.statuses["pass"]) == (3, 0)
    said = " ".join((finished.stdout + finished.stderr).split())
    assert all(word in said for word in words), said


def on_lavapipe(precision):
    libraries = next(Path(ICD).parents[3].glob("lib/*-linux-gnu"))
    environment = f"{{VK_ICD_FILENAMES: '{ICD}', LD_LIBRARY_PATH: '{libraries}'}}"
    return f"accelerator: gpu, precision: {precision}, env: {environment}"


def test_only_what_xnnpack_took_whole_passes(specs):
    finished = run_on(specs, "accelerator: cpu")
    left = "the delegate leaves LSH_PROJECTION (float32, int32) to the CPU"
    assert by_case(finished) == {"add": ("pass", None), "lsh": ("fallback", left)}
    identity = finished.run["devices"]["it"]
    assert (identity["driver"], identity["type"]) == ("LiteRT XNNPACK", "cpu")
    assert identity["details"]["litert_abi"].startswith("1.7.")


# LiteRT ignores an option that it does not know, so only the arithmetic shows that one arrived.
@pytest.mark.parametrize("keys", ["precision: fp16", "accelerator_options: {cpu_options: {flags: 7}}"])
def test_fp16_rounds(specs, keys):
    status, message = by_case(run_on(specs, f"accelerator: cpu, {keys}", "add.mod.py"))["add"]
    assert status == "fail"
    assert "got 1.0, expected 1.000244" in message


@needs_lavapipe
@pytest.mark.parametrize(("precision", "status"), [("default", "fail"), ("fp16", "fail"), ("fp32", "pass")])
def test_webgpu_on_a_software_device_is_labelled_and_has_its_precision(specs, precision, status):
    finished = run_on(specs, on_lavapipe(precision))
    results = by_case(finished)
    assert (results["add"][0], results["lsh"][0]) == (status, "fallback")
    assert "leaves LSH_PROJECTION" in results["lsh"][1]
    identity = finished.run["devices"]["it"]
    assert (identity["type"], identity["simulated"]) == ("cpu", True)
    assert identity["driver"].startswith("LiteRT GPU WebGPU on llvmpipe")


@needs_lavapipe
def test_a_shader_that_calls_libm_runs_and_a_dynamic_shape_is_explained(specs):
    (specs / "more.mod.py").write_text("""
x, y = Input("x", ("TENSOR_FLOAT32", [1, 1, 1, 1])), Output("y", ("TENSOR_FLOAT32", [1, 1, 1, 1]))
Model().Operation("LOGISTIC", x).To(y)
Example({x: [0], y: [0.5]}, name="logistic").DisableLifeTimeVariation()
times = Input("times", ("TENSOR_INT32", [4]))
Model().Operation("TILE", x, times).To(y)
Example({x: [3], times: [1, 1, 1, 1], y: [3]}, name="tile").DisableLifeTimeVariation()
""")
    results = by_case(run_on(specs, on_lavapipe("fp16"), "more.mod.py"))
    assert (results["more_logistic"][0], results["more_tile"][0]) == ("pass", "unsupported")
    assert "needs static shapes" in results["more_tile"][1]


def test_work_that_webgpu_rejects_is_no_pass(specs, altered_library):
    library = altered_library("""
        int LiteRtRunCompiledModel(void *a, size_t b, size_t c, void *d, size_t e, void *f) {
            typedef int run(void *, size_t, size_t, void *, size_t, void *);
            if (c == 2) fputs("E0000 00:00:1 2 environment.cc:109] Validation error: bad shader\\n", stderr);
            return ((run *)dlsym(RTLD_NEXT, __func__))(a, b, c, d, e, f);
        }
    """)
    status, message = by_case(run_on(specs, f"accelerator: cpu, library: {library}"))["add"]
    assert status == "error"
    assert message.endswith("Validation error: bad shader")


def test_an_absent_gpu_is_unusable(specs):
    finished = run_on(specs, "accelerator: gpu, env: {VK_ICD_FILENAMES: absent.json}")
    assert_unusable(finished, "absent or unusable", "No adapters found")


def test_a_gpu_needs_its_accelerator_library(specs, real_library):
    (specs.parent / "libLiteRt.so").symlink_to(real_library)
    assert_unusable(run_on(specs, "accelerator: gpu, library: ./libLiteRt.so"), "has no gpu accelerator")


def test_built_in_kernels_earn_nothing(specs):
    finished = run_on(specs, "accelerator: cpu, accelerator_options: {cpu_options: {kernel_mode: builtin}}")
    assert_unusable(finished, "leaves ADD (uint8) to the CPU")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", 'set "dispatch" to the folder'),
        (", dispatch: absent", "is not a folder"),
        (", dispatch: specs", "has no libLiteRtDispatch*.so"),
        (", dispatch: vendor", 'set "compiler_plugin" to the folder'),
        (", dispatch: vendor, compiler_plugin: vendor", "Failed to load plugin"),
    ],
)
def test_an_absent_npu_is_unusable(specs, keys, message):
    (specs.parent / "vendor").mkdir()
    for name in ("libLiteRtDispatch_None.so", "libLiteRtCompilerPlugin_None.so"):
        (specs.parent / "vendor" / name).write_text("not a library")
    assert_unusable(run_on(specs, f"accelerator: npu{keys}"), message)


@pytest.mark.parametrize(
    ("version", "found"),
    [
        *[(version, f"has ABI {version},") for version in ("2.7.0", "1.8.0", "1.70.0", "1")],
        (None, "has no LiteRtGetRuntimeAbiVersion"),
    ],
)
def test_an_unknown_version_is_refused_before_any_other_call(specs, build_library, version, found):
    source = "#include <stdlib.h>\nint LiteRtCreateEnvironment(void) { abort(); }\n"
    if version:
        source += f'int LiteRtGetRuntimeAbiVersion(const char **text) {{ *text = "{version}"; return 0; }}'
    library = build_library(specs.parent / "libother.so", source)
    assert_unusable(run_on(specs, f"accelerator: cpu, library: {library}"), found, "knows only ABI 1.7.x")


def test_an_abort_costs_one_crash_and_keeps_stderr(specs, altered_library):
    library = altered_library("""
        int LiteRtGetOpCode(void *op, int *code) {
            int status = ((int (*)(void *, int *))dlsym(RTLD_NEXT, __func__))(op, code);
            if (*code == 15 /* LSH_PROJECTION */) fputs("last words", stderr), abort();
            return status;
        }
    """)
    (specs / "next.mod.py").write_text((specs / "add.mod.py").read_text())
    finished = run_on(specs, f"accelerator: cpu, library: {library}")
    assert finished.statuses == {"pass": 2, "crash": 1}
    assert "last words" in finished.log(*finished.with_status("crash"))


def test_an_output_that_is_never_written_fails(specs, altered_library):
    library = altered_library("int LiteRtRunCompiledModel(void) { return 0; }")
    status, message = by_case(run_on(specs, f"accelerator: cpu, library: {library}"))["add"]
    assert (status, "never written" in message) == ("fail", True)


def test_input_sets_share_a_compilation_so_a_stale_output_shows(altered_library):
    # Like a driver that uploads its inputs once, it keeps the first that each compilation was given.
    library = altered_library("""
        #define REAL(name, ...) ((int (*)(__VA_ARGS__))dlsym(RTLD_NEXT, name))
        static int runs;
        int LiteRtCreateCompiledModel(void *a, void *b, void *c, void *d) {
            return runs = 0, REAL(__func__, void *, void *, void *, void *)(a, b, c, d);
        }
        int LiteRtRunCompiledModel(void *a, size_t b, size_t c, void **inputs, size_t e, void *f) {
            static float first;
            float *data;
            REAL("LiteRtLockTensorBuffer", void *, float **, int)(inputs[0], &data, 2);
            if (runs++) *data = first;
            first = *data;
            REAL("LiteRtUnlockTensorBuffer", void *)(inputs[0]);
            return REAL(__func__, void *, size_t, size_t, void *, size_t, void *)(a, b, c, inputs, e, f);
        }
    """)

    def check(keys, case):
        with create_backend(entry(f"{{backend: litert, accelerator: cpu, {keys}}}")) as backend:
            return api.judge(case, backend.run(case.job()))

    assert check("", maximum_twice()).status == check("", add_with_each_activation()).status == "pass"
    judged = check(f"library: {library}", maximum_twice())
    assert judged.status == "fail" and judged.message.startswith("input set 2 of 2")


def test_a_second_accelerator_is_refused(specs, altered_library):
    library = altered_library(
        "int LiteRtGetAcceleratorHardwareSupport(void *a, int *to) { *to = 3; return 0; }"
    )
    assert_unusable(run_on(specs, f"accelerator: cpu, library: {library}"), "asked for the cpu alone")


def failing_after_lsh(times):
    """From the first LSH_PROJECTION on, compiling fails so many times, as a delegate's failure does."""
    return f"""
        static int failures;
        int LiteRtGetOpCode(void *op, int *code) {{
            int status = ((int (*)(void *, int *))dlsym(RTLD_NEXT, __func__))(op, code);
            if (*code == 15) failures = {times};
            return status;
        }}
        int LiteRtCreateCompiledModel(void *a, void *b, void *c, void *d) {{
            typedef int create(void *, void *, void *, void *);
            if (!failures) return ((create *)dlsym(RTLD_NEXT, __func__))(a, b, c, d);
            failures--, fputs("ERROR: Node number 2 (SomeDelegate) failed to prepare.\\n", stderr);
            return 3;
        }}
    """


@pytest.mark.parametrize(
    ("times", "status", "words"), [(1, "error", "(SomeDelegate) failed"), (99, "crash", "the driver died")]
)
def test_a_failure_is_told_from_a_death(specs, altered_library, times, status, words):
    results = by_case(
        run_on(specs, f"accelerator: cpu, library: {altered_library(failing_after_lsh(times))}")
    )
    assert (results["add"][0], results["lsh"][0]) == ("pass", status)
    assert words in results["lsh"][1]


def test_an_output_of_constants_alone_is_no_pass(specs):
    source = (specs / "add.mod.py").read_text().replace("a: [1.000244140625, 2], b: [0, 3], ", "")
    source = source.replace("Input(", "Parameter(").replace("2]))\nb", "2]), [1.000244140625, 2])\nb")
    (specs / "add.mod.py").write_text(source.replace("2]))\nout", "2]), [0, 3])\nout"))
    status, message = by_case(run_on(specs, "accelerator: cpu", "add.mod.py"))["add"]
    assert (status, "constants alone" in message) == ("unsupported", True)


def test_it_opens_without_the_engine(specs):
    config = specs.parent / "devices.yaml"
    config.write_text("devices: {it: {backend: litert, accelerator: cpu}}")
    (case,) = api.load(specs / "add.mod.py")
    with create_backend(load_config(config).entries["it"]) as backend:
        outcome = backend.run(case.job())
    assert outcome.ending is Ending.COMPUTED
    assert outcome.outputs[0].tolist() == [[[[1.000244140625, 5]]]]


def write_aar(path, members):
    with zipfile.ZipFile(path, "w") as aar:
        for name, content in members.items():
            aar.writestr(name, content)


def test_an_aar_gives_the_library_of_the_runners_abi(specs, real_library):
    (abi,) = LocalTransport(specs).abis
    members = {"jni/x86/libLiteRt.so": "other", f"jni/{abi}/libLiteRt.so": real_library.read_bytes()}
    write_aar(specs.parent / "litert.aar", members)
    assert run_on(specs, "accelerator: cpu, library: litert.aar", "add.mod.py").statuses == {"pass": 1}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (None, "cannot be read as an AAR"),
        ({"jni/x86/libtensorflowlite_jni.so": ""}, "holds no libLiteRt.so"),
        ({"jni/x86/libLiteRt.so": ""}, "has LiteRT for x86, but"),
    ],
)
def test_a_wrong_aar_is_explained(specs, members, message):
    (specs.parent / "litert.aar").write_text("not an archive")
    if members:
        write_aar(specs.parent / "litert.aar", members)
    assert_unusable(run_on(specs, "accelerator: cpu, library: litert.aar"), message)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("library: ./absent.so", "absent.so, does not exist"),
        ("library: absent.aar", "absent.aar, does not exist"),
        ("library: libabsent.so", "cannot load LiteRT: libabsent.so"),
        ("abi: arm64-v8a", "a libLiteRt.so that is built for arm64-v8a"),
    ],
)
def test_a_missing_library_is_explained(specs, keys, message):
    assert_unusable(run_on(specs, f"accelerator: cpu, {keys}"), message)


def test_a_compiler_plugin_that_fails_is_an_error_and_no_fallback(specs, altered_library):
    library = altered_library("""
        int LiteRtGetOpCode(void *op, int *code) {
            int status = ((int (*)(void *, int *))dlsym(RTLD_NEXT, __func__))(op, code);
            if (*code == 15)
                fputs("ERROR: [compiled_model.cc:1327] Plugin errs: it cannot compile\\n", stderr);
            return status;
        }
    """)
    finished = run_on(specs, f"accelerator: cpu, library: {library}")
    assert (finished.code, by_case(finished)["add"][0]) == (1, "pass")
    status, message = by_case(finished)["lsh"]
    assert (status, message.startswith("the compiler plug-in failed: Plugin errs: it cannot compile")) == (
        "error",
        True,
    )


def test_a_buffer_with_strides_is_refused_and_not_misread(specs, altered_library):
    library = altered_library("""
        int LiteRtGetTensorBufferRequirementsBufferSize(void *needs, size_t *size);
        int LiteRtGetTensorBufferRequirementsStrides(void *needs, int *count, const unsigned **strides) {
            static const unsigned padded[] = {1, 1, 1, 4};
            size_t size = 0;
            LiteRtGetTensorBufferRequirementsBufferSize(needs, &size);
            *count = size >= 4000 ? 4 : 0, *strides = padded;
            return 0;
        }
    """)
    (specs / "wide.mod.py").write_text(
        re.sub(
            r"Example\(.*?\)",
            "Example({a: [1] * 1000, b: [2] * 1000, out: [3] * 1000})",
            (specs / "add.mod.py").read_text(),
        ).replace("1, 2]", "1, 1000]")
    )
    results = by_case(run_on(specs, f"accelerator: cpu, library: {library}"))
    assert (results["add"][0], results["wide"][0]) == ("pass", "unsupported")
    assert "a buffer with strides" in results["wide"][1]
