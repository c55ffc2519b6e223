import pytest
from msgspec.structs import replace

from harness.generator.families.control_flow import COUNTER, FLAG, branching, graph, looping, subgraph
from harness.ir import Case, InvalidGraph
from harness.ir.signature import F16, F32, I32
from harness.reference import Interpreter, LoopLimit
from tests.support.graphs import compute, constant, tensor, typed

X, Y = tensor(F32, [1, 5]), tensor(F32, [3, 2])


@pytest.mark.parametrize(("condition", "answer"), [(True, [3, 5]), (False, [1, 2])])
def test_if(condition, answer):
    assert compute(branching(condition, X, Y, "MAXIMUM", "MINIMUM"))[0].tolist() == answer


@pytest.mark.parametrize(("times", "answer"), [(0, [1, 5]), (3, [10, 11])])
def test_while(times, answer):
    assert compute(looping(times, X, Y))[0].tolist() == answer


def test_the_loop_limit_is_a_count_of_iterations():
    job = looping(3, X, Y).job()
    assert Interpreter(loop_limit=3).run(job)[0].values.tolist() == [10, 11]
    with pytest.raises(LoopLimit, match="more than 2 iterations"):
        Interpreter(loop_limit=2).run(job)


def doubling(times):
    """A loop whose state doubles in length on each turn."""
    growing = typed(F32, [0])
    _, condition, body = looping(0, replace(X, type=growing), replace(X, type=growing)).graphs
    body = replace(
        body,
        operations=(replace(body.operations[0], type="CONCATENATION", inputs=(0, 0, 7)), body.operations[1]),
    )
    operands = [X, tensor(I32, [0]), X, tensor(I32, [times])], [growing], [subgraph(1), subgraph(2)]
    return Case("case", (graph(*operands, ("WHILE", (5, 6, 0, 1, 2, 3), (4,))), condition, body))


def test_a_state_of_unknown_extent_may_grow_up_to_the_size_limit(monkeypatch):
    assert compute(doubling(2))[0].tolist() == [1, 5] * 4
    monkeypatch.setattr("harness.limits.TENSOR_BYTES", 1 << 20)
    with pytest.raises(InvalidGraph, match="over the limit of 1 MiB"):
        compute(doubling(100))


def with_graph(case, number, new):
    return replace(case, graphs=(*case.graphs[:number], new, *case.graphs[number + 1 :]))


def absolute(declared):
    return graph([declared, declared], [declared], [], ("ABS", (0,), (2,)))


CHOICE, LOOP = branching(True, X, Y, "MAXIMUM", "MINIMUM"), looping(1, X, Y)
PASSED = [X.type, COUNTER, Y.type, COUNTER]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (
            with_graph(CHOICE, 2, absolute(typed(F16, [2]))),
            r"IF: input 2 \(else branch.*TENSOR_FLOAT16\[2\] as its input 0",
        ),
        (with_graph(CHOICE, 2, absolute(typed(F32, [3]))), r"has TENSOR_FLOAT32\[3\] as its input 0"),
        (with_graph(CHOICE, 1, LOOP.graphs[1]), r"input 1 \(then branch.*has 4 inputs, but must have 2"),
        (with_graph(LOOP, 1, LOOP.graphs[2]), r"WHILE: input 0 \(condition.*has 2 outputs, but must have 1"),
        (
            with_graph(LOOP, 2, graph(PASSED, [FLAG], [constant(I32, [1])], ("LESS", (1, 5), (4,)))),
            r"input 1 \(body.*has TENSOR_BOOL8\[1\] as its output 0",
        ),
    ],
)
def test_a_graph_that_does_not_fit_its_operation_is_named(case, message):
    with pytest.raises(InvalidGraph, match=message):
        compute(case)
