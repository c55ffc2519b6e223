"""Asks the reference for a case's expected values."""

from msgspec.structs import replace

from harness.ir import Case, Graph, InvalidGraph
from harness.reference.interpreter import Interpreter


def with_reference_outputs(case: Case) -> Case:
    """The case with the reference's shapes and values as its expected ones. Raises as `Interpreter.run`."""
    first, *others = map(_answered_once, case.each_set())
    if any([x.type for x in each.outputs] != [x.type for x in first.outputs] for each in others):
        raise InvalidGraph("its input sets give outputs of different shapes")
    return first.followed_by(others)


def with_main(case: Case, main: Graph) -> Case:
    return replace(case, graphs=(main, *case.graphs[1:]))


def _answered_once(case: Case) -> Case:
    main = case.graphs[0]
    operands = list(main.operands)
    for index, result in zip(main.outputs, Interpreter().run(case.job()), strict=True):
        output = operands[index]
        data = None if output.ignored else result.values.tobytes() or None
        operands[index] = replace(
            output, type=output.type.with_shape(result.shape, result.type.static), data=data
        )
    return with_main(case, replace(main, operands=tuple(operands)))
