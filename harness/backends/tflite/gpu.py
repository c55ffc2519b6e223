"""The options of TFLite's GPU delegate, which takes a struct and no text."""

import struct
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from harness.devices.options import Options

WHERE_TO_GET_IT = (
    'For Android, add to "libraries" the AAR of com.google.ai.edge.litert:litert-gpu, or of '
    'org.tensorflow:tensorflow-lite-gpu, in the version of "library". For Linux, add a build of '
    "libtensorflowlite_gpu_delegate.so"
)
NEEDS = "The GPU delegate needs a GPU with OpenCL or OpenGL ES 3.1, whose libraries the runner can load"

_LOSS, _PRIORITIES = "precision_loss_allowed", "inference_priorities"
_KEYS = ("backend", _LOSS, "inference_preference", _PRIORITIES, "quantized_models_allowed", "max_partitions")
_NO_LIMIT = 2**31 - 1


# The members of these three are in the order of TFLite's numbers.
class Api(StrEnum):
    AUTO = "auto"
    CL = "cl"
    GL = "gl"


class Preference(StrEnum):
    FAST_SINGLE_ANSWER = "fast_single_answer"
    SUSTAINED_SPEED = "sustained_speed"
    BALANCED = "balanced"


class Priority(StrEnum):
    AUTO = "auto"
    MAX_PRECISION = "max_precision"
    MIN_LATENCY = "min_latency"
    MIN_MEMORY_USAGE = "min_memory_usage"


_EXACT, _FAST = (Priority.MAX_PRECISION,), (Priority.MIN_LATENCY,)


@dataclass(frozen=True)
class GpuOptions:
    api: Api
    preference: Preference
    priorities: tuple[Priority, ...]  # empty if each case's own relaxation decides
    quantized: bool
    max_partitions: int

    @classmethod
    def read(cls, entry: Options) -> Self:
        has_options = "delegate_options" in entry
        given = entry.section("delegate_options") if has_options else Options.of({}, entry.file, "")
        given.allow(*_KEYS)
        priorities = _priorities(given) or (_FAST if entry.flag("relaxed") else ())
        if entry.flag("relaxed") and priorities[:1] == _EXACT:
            problem = f'{entry.subject} is "relaxed", but its "delegate_options" allow no loss of precision'
            raise entry.error("relaxed", f"{problem}; remove one of the two")
        return cls(
            given.choice("backend", Api.AUTO),
            given.choice("inference_preference", Preference.FAST_SINGLE_ANSWER),
            priorities,
            given.flag("quantized_models_allowed", True),
            # TFLite's default of one would leave operators to the CPU that the delegate can take.
            given.integer("max_partitions", _NO_LIMIT, _NO_LIMIT),
        )

    @property
    def loses_precision(self) -> bool:
        return self.priorities[:1] not in ((), _EXACT)

    @property
    def details(self) -> dict[str, str]:
        """For the device's identity."""
        values = {
            "backend": self.api,
            "inference_preference": self.preference,
            _PRIORITIES: ", ".join(self.priorities) or "by the case",
            "quantized_models_allowed": str(self.quantized).lower(),
            "max_partitions": "any" if self.max_partitions == _NO_LIMIT else self.max_partitions,
        }
        return {f"delegate_options.{key}": str(value) for key, value in values.items()}

    @property
    def arguments(self) -> bytes:
        """For OPEN, as `src/tflite_gpu.c` reads them."""
        flags = self.quantized | _number(self.api) << 1
        words = [_number(self.preference), flags, self.max_partitions]
        for default in (_EXACT, _FAST):  # for a plain case, and for a relaxed one
            words += map(_number, (*(self.priorities or default), Priority.AUTO, Priority.AUTO)[:3])
        return struct.pack("<9I", *words)


def _number(member: StrEnum) -> int:
    return list(type(member)).index(member)


def _priorities(given: Options) -> tuple[Priority, ...]:
    """TFLite keeps float32 only where precision comes first."""
    if _PRIORITIES not in given:
        return (_FAST if given.flag(_LOSS) else _EXACT) if _LOSS in given else ()
    names, known = given.texts(_PRIORITIES), [each for each in Priority if each is not Priority.AUTO]
    if not names or len(set(names)) < len(names) or not set(names) <= set(known):
        problem = f'"{_PRIORITIES}" must list one to three of {", ".join(known)}, each at most once'
        raise given.error(_PRIORITIES, problem)
    priorities = tuple(map(Priority, names))
    if _LOSS in given and given.flag(_LOSS) == (priorities[:1] == _EXACT):
        problem = f'"{_LOSS}" contradicts "{_PRIORITIES}", which keep precision only if {_EXACT[0]} is first'
        raise given.error(_LOSS, f"{problem}; remove one of the two")
    return priorities
