"""A task is one case in one mode. A column's lanes take tasks from one queue, and can hand them back."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.conditions.measuring import measure
from harness.engine.modes import case_in_mode
from harness.ir import Case
from harness.ir.modes import Mode
from harness.loading.sources import Source

_MOST_BYTES = 8 << 20  # that are read ahead


class Task(NamedTuple):
    source: Source
    case: Case
    mode: Mode
    unsigned: Case | None = None  # in the coupling mode, the case that this one is the int8 twin of
    classes: str | None = None  # of the case, if it has been measured

    @classmethod
    def of(cls, case: Case, spec: str = "") -> "Task":
        """For a case that comes from no file of a run."""
        return cls(Source(Path(spec), spec), case, Mode.SYNC)

    def nbytes(self) -> int:
        """Only a model's cases are large enough to be worth weighing."""
        return self.case.nbytes if self.case.drift else 0

    def key(self, column: str) -> tuple[str, str, str, str]:
        return self.source.spec, self.case.name, column, self.mode


def tasks_of(modes: Sequence[Mode], source: Source, cases: Sequence[Case]) -> list[Task]:
    return [
        Task(source, variant, mode, case if mode is Mode.QUANTIZATION_COUPLING else None)
        for case in cases
        for mode in modes
        if (variant := case_in_mode(case, mode))
    ]


def measured(tasks: Sequence[Task]) -> list[Task]:
    """The tasks with their classes. Most modes share their case, which is then measured once."""
    cases = {id(task.case): task.case for task in tasks}
    classes = {key: measure(case) for key, case in cases.items()}
    return [task._replace(classes=classes[id(task.case)]) for task in tasks]


class TaskQueue:
    def __init__(
        self,
        batches: Iterator[list[Task]],
        wanted: Callable[[Task], bool],
        nbytes: Callable[[Task], int] = lambda _: 0,
    ) -> None:
        self._batches: Iterator[list[Task]] | None = batches
        self._wanted, self._nbytes = wanted, nbytes
        self._waiting: deque[Task] = deque()
        self._out = 0  # lanes that hold tasks
        self._changed = threading.Condition()
        self._reading = threading.Lock()

    def take(self, most: int, lanes: int = 1) -> list[Task]:
        """Up to `most` tasks, after which the caller must call `done`. It is empty only when all are done.

        The caller gets every `lanes`-th task. That spreads the slow variations of one case, which lie
        together, over the lanes, and gives each lane less as the queue runs out.
        """
        while True:  # another lane may take what this one has read
            self._read(most * lanes)
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._batches or not self._out)
                dealt = [self._waiting.popleft() for _ in range(min(most * lanes, len(self._waiting)))]
                tasks = dealt[::lanes]
                del dealt[::lanes]
                self._waiting.extendleft(reversed(dealt))
                if tasks:
                    self._out += 1
                if tasks or not self._batches:
                    return tasks

    def done(self, unfinished: Sequence[Task] = ()) -> None:
        with self._changed:
            self._waiting.extendleft(reversed(unfinished))
            self._out -= 1
            self._changed.notify_all()

    def _is_heavy(self) -> bool:
        with self._changed:
            return sum(map(self._nbytes, self._waiting)) > _MOST_BYTES

    def _read(self, most: int) -> None:
        with self._reading:  # held apart from `_changed`, since the next batch may be long in coming
            while len(self._waiting) < most and self._batches and not self._is_heavy():
                if (batch := next(self._batches, None)) is None:
                    self._batches = None
                else:
                    self._waiting.extend(filter(self._wanted, batch))
