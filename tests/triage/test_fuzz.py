from itertools import chain, islice

import numpy as np
import pytest
from msgspec.structs import replace

from harness import api
from harness.backends import Backend, Ending, Identity, Outcome
from harness.engine.session import DeviceSession, Rules
from harness.generator.graphs import random_graph
from harness.ir.signature import I8, PER_CHANNEL
from harness.ir.subject import subject_type
from harness.ir.validate import check_case
from harness.reference import Interpreter, Machine, Rounding
from harness.reference.ops import kernels
from harness.triage.blame import settle
from tests.support.cli import Finished, harness


def fuzz(folder, settings, *flags):
    (folder / "devices.yaml").write_text(f"devices: {{d: {{{settings}}}}}")
    done = harness("fuzz", "--device", "d", "--seed", "1", "--out", "out", *flags, cwd=folder)
    return Finished(done.returncode, done.stdout, done.stderr, folder / "out")


def test_graphs_are_valid_varied_and_fixed_by_their_seed():
    graphs = [random_graph(0, number) for number in range(80)]
    for graph in graphs:
        check_case(graph)
    assert graphs[7] == random_graph(0, 7)
    assert graphs[7].graphs != random_graph(1, 7).graphs
    assert {len(graph.graphs[0].operations) for graph in graphs} == {1, 2, 3, 4, 5, 6}
    assert {"float32", "relaxed", "float16", "uint8", "int8"} <= set(map(subject_type, graphs))
    assert any({I8, PER_CHANNEL} <= {x.type.kind for x in graph.graphs[0].operands} for graph in graphs)
    assert all(graph.bounded for graph in graphs)


def test_every_operation_that_has_a_kernel_is_fuzzed():
    alone = [random_graph(5, 2 * turn) for turn in range(len(kernels()))]
    for graph in alone:
        check_case(graph)
    assert {op.type for graph in alone for op in graph.graphs[0].operations} == kernels().keys()
    assert {"bool", "int32"} <= set(map(subject_type, alone))


class Nudging(Machine):
    """Right within the tolerance in each operation: every quantised result is a step high."""

    def store(self, values, out, *activation):
        return super().store(np.asarray(values) + out.kind.is_quantized, out, *activation)


class InProcess(Backend):
    def __init__(self, machine):
        self._interpreter = Interpreter(machine)

    def open(self):
        return Identity("test", "in process", "cpu")

    def run(self, job):
        return Outcome(Ending.COMPUTED, outputs=tuple(y.values for y in self._interpreter.run(job)))


@pytest.mark.parametrize("machine", [Nudging(), Machine(Rounding.IDEAL)], ids=["a step high", "ideal"])
def test_errors_that_add_up_along_a_chain_raise_no_alarm(machine):
    session = DeviceSession.around(InProcess(machine).__enter__(), Rules(retries=0))
    # With its allowance, hardly any chain would miss.
    graphs = (replace(random_graph(2, number, 6, "quant8"), bounded=False) for number in range(1000))
    more = map(session.check, graphs)
    wholes = list(islice(more, 25))
    wholes.append(next(whole for whole in chain(wholes, more) if whole.judgement.status == "fail"))
    assert {settle(session, whole).judgement.status for whole in wholes} == {"pass"}


def test_a_correct_device_has_no_finding(tmp_path):
    done = fuzz(tmp_path, "backend: tflite", "--count", "60")
    assert (done.code, len(done.results)) == (0, 60)
    assert not (done.folder / "findings").exists()


def test_a_finding_is_the_wrong_operation_alone_and_its_case_file_repeats_it(tmp_path):
    done = fuzz(tmp_path, "backend: reference, faults: [activation-dropped@CONV_2D]", "--count", "60")
    failures = done.with_status("fail")
    assert done.code == 1
    assert {tuple(failure["operations"]) for failure in failures} == {("CONV_2D",)}
    assert [case.name for case in api.load(done.folder / "findings")] == sorted(f["case"] for f in failures)
    assert all(case.bounded for case in api.load(done.folder / "findings"))
    again = harness(*failures[0]["repeat"].split()[1:], cwd=tmp_path)
    assert again.returncode == 1
    assert failures[0]["message"] in again.stdout


def test_a_fault_of_a_pair_is_not_taken_for_drift(tmp_path):
    done = fuzz(tmp_path, "backend: reference, faults: [fusion-bug]", "--count", "60")
    failures = done.with_status("fail")
    assert failures
    assert all(failure["message"].startswith("each operation is right alone") for failure in failures)
    found = api.load(done.folder / "findings")
    assert all(
        len(case.drift) == len(case.outputs) and case.bounded for case in found
    )  # which `run` and `reduce` then allow
    again = harness(*failures[0]["repeat"].split()[1:], cwd=tmp_path)
    assert again.returncode == 1
