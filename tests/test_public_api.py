"""What has been released stays. Add to these lists, and never change or remove a line of them."""

import importlib
import inspect
import re
from operator import attrgetter

import pytest

from harness import api
from harness.ir import DataType, Lifetime
from harness.judge import Phase
from tests.support import manual
from tests.support.cli import ROOT

# A parameter that ends in = has a default.
NAMES = {
    "harness.api": """
        load(*paths, select=)
        open_device(name=, config=)
        Device
        Device.run(case)
        Device.check(case, tolerance=)
        compare(case, outputs, profile=)
        judge(case, outcome, profile=)
        Case(name, graphs, version=, relaxed=, expect_failure=, multinomial_tolerance=, more_sets=)
        Case.outputs
        Outcome(ending, message=, phase=, outputs=)
        Ending
        Identity(backend, driver, type, simulated=, details=)
        Judgement(status, message=, rejected_at=, compared_nothing=)
        Status
        Comparison(problems, compared)
        Comparison.passed
        Comparison.message
        HarnessError
        InputError
        ConfigError
        DeviceError
    """,
    "harness.backends": """
        Backend(entry)
        Backend.open()
        Backend.run(job)
        Backend.close()
        Backend.on_host
        Ending
        Identity
        Outcome
        export_model(job, format)
        ExportedModel(content, inputs, helper_operations=, as_declared=)
        Unwritable
        Unwritable.reason
    """,
    "harness.ir": """
        Job(graphs, capacities, relaxed=)
        Graph(operands, operations, inputs, outputs)
        Operation(type, inputs, outputs)
        Operand(name, type, lifetime, data=, ignored=, graph=)
        Operand.array()
        TensorType(kind, shape=, scale=, zero_point=, channel_axis=, channel_scales=)
        DataType
        Lifetime
    """,
    "harness.judge": "Phase",
    "harness.cli": "main(arguments=)",
}
PINNED = [(module, line.strip()) for module, lines in NAMES.items() for line in lines.strip().splitlines()]

MEMBERS = {
    api.Status: "PASS FAIL UNSUPPORTED FALLBACK ERROR CRASH TIMEOUT FLAKY SKIP LOST",
    api.Ending: "COMPUTED DECLINED ERROR OVERFLOWED GAVE_UP INEXPRESSIBLE FALLBACK CRASHED TIMED_OUT LOST",
    Phase: "BUILD SUPPORT COMPILE EXECUTE",
    Lifetime: "INPUT OUTPUT CONSTANT SHARED_CONSTANT TEMPORARY OMITTED SUBGRAPH",
    DataType: """
        FLOAT32 INT32 UINT32 BOOL FLOAT16 SUBGRAPH TENSOR_FLOAT32 TENSOR_INT32 TENSOR_FLOAT16 TENSOR_BOOL8
        TENSOR_QUANT8_ASYMM TENSOR_QUANT8_ASYMM_SIGNED TENSOR_QUANT8_SYMM TENSOR_QUANT8_SYMM_PER_CHANNEL
        TENSOR_QUANT16_SYMM TENSOR_QUANT16_ASYMM
    """,
}

CASES = "a b -k x --case x -j 2 --jobs 2 --variations auto --variations spec --shard 1/2 --spec-timeout 1.5"
MODELS = "--input x=f --seed 1 --input-shape x=1,2 --output-node n --relaxed"
CASES += f" --no-cache {MODELS}"
BENCH = "--device a --config f --tolerance cts --tolerance strict --tolerance exact"
# Each command with nothing but what it requires, and with every flag.
COMMANDS = {
    "run": f"{CASES} {BENCH} --device b,c --out d --modes all --baseline f --retries 0 --fail-on-flaky"
    " --resume d --history d --log-file f",
    "list": f"{CASES} -l --long",
    "export --out d": f"{CASES} --format cases --format tflite --gzip --keep-types",
    "download aosp": "--from u --commit c --print-path",
    "devices": "--device a --device b,c --config f",
    "doctor": "--config f",
    "faults": "--json",
    "fuzz --device a": f"{BENCH} --seed 1 --count 1 --out d",
    "reduce p --device a --out d": f"{BENCH} --case x --tries 1 --no-cache",
    "locate m --device a": f"{BENCH} {MODELS} --out d --scrub",
    "report d": "--history d",
    "baseline d --out f": "",
    "diff d e": "",
    "merge d --out f": "e",
}


def spelt(parameter):
    star = "*" * (parameter.kind is parameter.VAR_POSITIONAL)
    return star + parameter.name + "=" * (parameter.default is not parameter.empty)


@pytest.mark.parametrize(("module", "line"), PINNED)
def test_a_name_keeps_its_parameters_and_gains_only_optional_ones(module, line):
    name, called, listed = line.removesuffix(")").partition("(")
    found = attrgetter(name)(importlib.import_module(module))
    if called:
        promised = listed.split(", ") if listed else []
        actual = [spelt(each) for each in inspect.signature(found).parameters.values() if each.name != "self"]
        assert actual[: len(promised)] == promised
        assert all(each.endswith("=") for each in actual[len(promised) :])


def test_the_manual_lists_just_these_names():
    listed = []
    for section in (ROOT / "docs" / "api.md").read_text().split("\n### `")[1:]:
        module, _, table = section.partition("`")
        for cell in re.findall(r"^\| (`.*?`) \|", table, re.MULTILINE):
            listed += [(module, name) for name in re.findall(r"`(.*?)`", cell)]
    assert listed == [(module, line.replace("=", "")) for module, line in PINNED]
    assert set(api.__all__) == {
        re.match(r"\w+", line)[0] for module, line in PINNED if module == api.__name__
    }


@pytest.mark.parametrize("kind", MEMBERS, ids=lambda kind: kind.__name__)
def test_an_enumeration_keeps_its_members(kind):
    assert set(MEMBERS[kind].split()) <= set(kind.__members__)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_its_flags_and_requires_no_more(command):
    for line in (command, f"{command} {COMMANDS[command]}"):
        assert manual.parse(line.split()).command == command.split()[0]
