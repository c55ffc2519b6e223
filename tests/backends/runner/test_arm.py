"""The Linux runners: what they ask of a board, and the Arm ones under qemu-user."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from harness.backends.runner import build
from harness.cli import main
from harness.devices.transport.adb.phone import Phone
from harness.formats.cases import write_cases
from tests.support import tflite as cases
from tests.support.arm import cross_build, each_arm, launcher, tflite_library
from tests.support.cli import call_in_lab
from tests.support.lab import needs_lab
from tests.support.tflite import delegate_source, gpu_source, run_cases, statuses


@pytest.mark.parametrize("abi", [name for name in build.ABIS if name.startswith("linux-")])
def test_it_asks_for_no_more_than_glibc_2_17(abi):
    binary = build.binary_path(abi).read_bytes()
    versions = {tuple(map(int, each.split(b"."))) for each in re.findall(rb"GLIBC_([\d.]+)\0", binary)}
    assert max(versions) == (2, 17)
    assert b"libdl.so.2\0" in binary  # where dlopen was until 2.34


def device(abi, keys):
    return (
        f"{{backend: tflite, abi: {abi}, launcher: {launcher(abi)}, library: {tflite_library(abi)}, {keys}}}"
    )


@each_arm
def test_the_real_tflite_computes_and_a_delegates_crash_or_hang_costs_one_case(tmp_path, abi):
    plain = [cases.add(), cases.max_pool(), cases.aborting(), cases.add_inside_if()]
    assert statuses(run_cases(tmp_path, plain, device(abi, ""))[1]) == ["pass", "pass", "crash", "pass"]

    cross_build(abi, tmp_path / "libnpu.so", "-xc", "-", source=delegate_source())
    given = [cases.add(), cases.maximum(), cases.max_pool(), cases.add("after")]
    for fault, status in {"abort": "crash", "hang": "timeout", "unwritten": "fail"}.items():
        keys = f"delegate: libnpu.so, delegate_options: {{fault: {fault}}}, execute_timeout: 1"
        _, results = run_cases(tmp_path, given, device(abi, keys))
        assert statuses(results) == ["pass", status, "fallback", "pass"]


@each_arm
def test_the_gpu_delegates_struct_has_its_layout_there(tmp_path, abi):
    library = cross_build(
        abi, tmp_path / "libtensorflowlite_gpu_delegate.so", "-xc", "-", source=gpu_source()
    )
    keys = f"delegate: gpu, libraries: {library}, env: {{GPU_OPTIONS: options}}"
    keys += ", delegate_options: {backend: cl, max_partitions: 7}"
    assert statuses(run_cases(tmp_path, [cases.add()], device(abi, keys))[1]) == ["pass"]
    assert (tmp_path / "options").read_text().splitlines()[-1] == "-1 0 100 3 7"


def run_under_qemu_on_the_phone(abi, folder, *arguments):
    """Only there can the library reach the lab's drivers."""
    start = Phone.start
    Phone.start = lambda phone, command, environment: start(phone, [*launcher(abi), *command], environment)
    os.chdir(folder)
    main(["run", *arguments, "--device", "it", "--modes", "all", "--out", "out"])


def build_nnapi(abi, folder):
    from scripts.virtual_lab import build as lab

    native = Path(lab.__file__).with_name("native")
    sources = [native / name for name in lab.NNAPI_SOURCES]
    cross_build(abi, folder / "liblog.so", *lab.FLAGS, native / "liblog.c")
    cross_build(abi, folder / "libnnapi.so", *lab.FLAGS, "-DLAB_API=33", *sources)
    keys = f"backend: nnapi, adb: {{}}, abi: {abi}, library: libnnapi.so, libraries: liblog.so"
    (folder / "devices.yaml").write_text(f"devices:\n  it: {{{keys}}}")


@needs_lab
@each_arm
def test_nnapi_runs_in_every_mode_and_a_crash_costs_one_case(tmp_path, abi):
    launcher(abi)
    build_nnapi(abi, tmp_path)
    write_cases([cases.add(), cases.maximum(), cases.add("after")], tmp_path / "a.cases.json")
    rules = ["--driver", "crash-client,op=MAXIMUM,count=1"]
    call_in_lab(run_under_qemu_on_the_phone, *rules, arguments=[abi, tmp_path, "a.cases.json"])
    results = [json.loads(line) for line in (tmp_path / "out/results.jsonl").read_text().splitlines()]
    assert Counter(statuses(results)) == {"pass": 23, "crash": 1}, results
