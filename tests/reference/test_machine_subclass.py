"""A backend written against release 9f47819, which subclasses `Machine` and overrides `run`, still works."""

import dataclasses

import numpy as np

from harness import api
from harness.backends import Backend, Ending, Identity, Outcome
from harness.ir import Tensor
from harness.reference import Interpreter, Machine
from tests.support.cli import ROOT
from tests.support.graphs import entry


class Npu(Machine):
    """It skips the activation of a pool, and is otherwise right."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def run(self, kernel, op, step):
        assert step.operation in step.graph.operations and step.in_main_graph
        assert len(step.inputs) == len(step.operation.inputs)
        self.seen.add((op.name, op.input.kind in op.kinds))
        if step.operation.type == "L2_POOL_2D":
            op = dataclasses.replace(op, activation=type(op.activation).NONE)
        (result,) = super().run(kernel, op, step)
        return [Tensor(step.results[0], np.array(result.values))]


class NpuBackend(Backend):
    def open(self):
        self.machine = Npu()
        return Identity("npu", "simulated NPU", "accelerator")

    def run(self, job):
        return Outcome(Ending.COMPUTED, outputs=tuple(y.values for y in Interpreter(self.machine).run(job)))


def test_it_sees_each_operation_and_only_its_own_fault_fails():
    cases = [each for case in api.load(ROOT / "specs/pools.mod.py") for each in case.each_set()]
    with NpuBackend(entry("{}")) as backend:
        judged = [(case, api.judge(case, backend.run(case.job())).status) for case in cases]
    pools = {"AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"}
    assert backend.machine.seen == {(name, True) for name in pools}
    assert {case.graphs[0].operations[0].type for case, status in judged if status != "pass"} == {
        "L2_POOL_2D"
    }
