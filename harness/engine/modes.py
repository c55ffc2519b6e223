"""What each execution mode makes of a case. `docs/commands.md` has the rules."""

import numpy as np
from msgspec.structs import replace

from harness.errors import ConfigError, suggest
from harness.ir import Case, DataType, Operand
from harness.ir.modes import Mode
from harness.ir.nnapi.cts import NEVER_COUPLED, NEVER_DYNAMIC

_UNSIGNED, _SIGNED = DataType.TENSOR_QUANT8_ASYMM, DataType.TENSOR_QUANT8_ASYMM_SIGNED
_SHIFT = 128


def parse_modes(text: str) -> list[Mode]:
    """The modes that `--modes` names, in their own order."""
    names = [name.strip() for name in text.lower().replace("_", "-").replace("quantis", "quantiz").split(",")]
    for name in names:
        if name not in (*Mode, "all"):
            advice = suggest(name, Mode) or f"; there are {', '.join(Mode)}"
            raise ConfigError(f'--modes: "{name}" is unknown{advice}')
    return [mode for mode in Mode if mode in names or "all" in names]


def case_in_mode(case: Case, mode: Mode) -> Case | None:
    """The case as this mode runs it, or None if CTS would not run it in this mode."""
    if mode is Mode.SYNC:
        return case
    if case.expect_failure:
        return None
    if mode is Mode.FENCED or mode is Mode.DEVICE_MEMORY:
        return case if all(output.type.is_complete for output in case.outputs) else None
    if mode is Mode.DYNAMIC_OUTPUT_SHAPE:
        # The case keeps its shapes, which are part of the answer. The backend leaves them undeclared.
        operations = (op.type for graph in case.graphs for op in graph.operations)
        return case if NEVER_DYNAMIC.isdisjoint(operations) else None
    if mode is Mode.QUANTIZATION_COUPLING:
        return _signed_twin(case) if _has_signed_twin(case) else None
    return case


def _has_signed_twin(case: Case) -> bool:
    main = case.graphs[0]
    if len(case.graphs) > 1 or len(main.operations) != 1 or main.operations[0].type in NEVER_COUPLED:
        return False
    used = main.operations[0].inputs + main.operations[0].outputs
    return any(x.type.kind is _UNSIGNED for index, x in enumerate(main.operands) if index in used)


def _signed_twin(case: Case) -> Case:
    """The same real numbers in int8."""
    first, *others = (
        replace(
            each, graphs=(replace(each.graphs[0], operands=tuple(map(_signed, each.graphs[0].operands))),)
        )
        for each in case.each_set()
    )
    return first.with_file(None).followed_by(others)


def _signed(operand: Operand) -> Operand:
    if operand.type.kind is not _UNSIGNED:
        return operand
    declared = replace(operand.type, kind=_SIGNED, zero_point=operand.type.zero_point - _SHIFT)
    return replace(operand, type=declared, data=_shifted(operand.data))


def _shifted(data: bytes | None) -> bytes | None:
    return data and (np.frombuffer(data, np.uint8).astype(np.int16) - _SHIFT).astype(np.int8).tobytes()
