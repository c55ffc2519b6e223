"""A loop whose state stops changing is given up at once, since it can only reach the limit."""

import pytest
from msgspec.structs import replace

from harness.generator.families.control_flow import looping
from harness.ir.signature import F32
from harness.reference import Interpreter, LoopLimit, Machine
from tests.support.graphs import tensor


def counting_by(step):
    """It adds zeros to its value, and `step` to a counter that must reach 3."""
    case = looping(3, tensor(F32, [1, 5]), tensor(F32, [0, 0]))
    main, condition, body = case.graphs
    increment = body.operations[1].inputs[1]
    operands = list(body.operands)
    operands[increment] = replace(operands[increment], data=step.to_bytes(4, "little"))
    return replace(case, graphs=(main, condition, replace(body, operands=tuple(operands)))).job()


def operations_until_given_up(machine):
    asked = []
    with pytest.raises(LoopLimit, match="more than 50 iterations"):
        Interpreter(lambda name: asked.append(name) or machine, loop_limit=50).run(counting_by(0))
    return asked


def test_it_ends_after_the_iteration_that_changed_nothing():
    assert operations_until_given_up(Machine()).count("LESS") == 1


def test_one_part_of_the_state_that_moves_keeps_it_going():
    assert Interpreter().run(counting_by(1))[0].values.tolist() == [1, 5]


def test_another_kind_of_machine_gets_every_iteration():
    class Unknown(Machine):
        pass

    assert operations_until_given_up(Unknown()).count("LESS") == 51
