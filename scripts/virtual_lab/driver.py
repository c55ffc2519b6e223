"""An NNAPI driver: answers one call at a time with the reference, and misbehaves as its rules say."""

import itertools
import math
import os
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NoReturn

from msgspec.structs import replace

from harness.faults import Memory, machine_for
from harness.ir import Graph, InvalidGraph, Job, Operation
from harness.ir.nnapi.codes import ResultCode
from harness.ir.nnapi.levels import required_level
from harness.ir.validate import check_graphs
from harness.reference import Interpreter, LoopLimit
from harness.reference.ops import kernels

from . import wire
from .logd import STATE, log
from .rules import Rule, RuleBook
from .wire import Call, Effect, Reply, Request

_PIDS = 1 << 22  # Linux has no more
_EFFECTS = {"crash-client": Effect.CRASH_CLIENT, "noise": Effect.NOISE}


class Driver:
    def __init__(self, name: str, api: int) -> None:
        self._name = name
        self._feature_level = api if api <= 31 else 1000007 + api - 32
        self._book = RuleBook(STATE)
        self._operations = kernels().keys()
        self._numbers = itertools.cycle(range((1 << 32) // _PIDS))
        self._memories: dict[int, Memory] = {}

    def serve(self, listener: socket.socket) -> NoReturn:
        log("I", self._name, "the driver has started")
        while True:
            with listener.accept()[0] as connection, suppress(ConnectionError):
                request = wire.receive(connection)
                resets = self._book.resets()
                rules = self._rules_for(request)
                effects = Effect.NONE
                for rule in rules:
                    self._obey(rule, resets)
                    effects |= _EFFECTS.get(rule.action, Effect.NONE)
                wire.send(connection, self._answer(request, rules), effects)

    def _rules_for(self, request: Request) -> list[Rule]:
        if request.call in (Call.PING, Call.VALIDATE):
            return []
        operations = {op.type for graph in request.job.graphs for op in graph.operations}
        log("I", self._name, f"{request.call.name.lower()}: {' '.join(sorted(operations))}")
        return self._book.fire(self._name, request.call.name.lower(), operations)

    def _obey(self, rule: Rule, resets: int) -> None:
        """Does what a rule asks before the call is answered."""
        if rule.action in ("hang", "slow"):
            usual = math.inf if rule.action == "hang" else 1
            end = time.monotonic() + (usual if rule.seconds is None else rule.seconds)
            while (left := end - time.monotonic()) > 0 and self._book.resets() == resets:
                time.sleep(min(left, 0.02))
        elif rule.action in ("crash", "die"):
            if rule.action == "die":
                (STATE / f"{self._name}.dead").write_text(str(resets))
            self._abort()

    def _abort(self) -> NoReturn:
        pid = os.getpid()
        log("F", "libc", f"Fatal signal 6 (SIGABRT), code -1 (SI_QUEUE) in tid {pid} ({self._name})", "crash")
        log("F", "DEBUG", f"pid: {pid}, tid: {pid}, name: {self._name}  >>> {self._name} <<<", "crash")
        log("F", "DEBUG", "Abort message: 'the lab told this driver to crash'", "crash")
        (STATE / f"{self._name}.socket").unlink()
        os.abort()

    def _answer(self, request: Request, rules: Sequence[Rule]) -> Reply:
        if error := next((rule for rule in rules if rule.action == "error"), None):
            return self._fail(ResultCode[error.code], "the lab told this driver to fail")
        if request.call is Call.PING:
            return Reply()
        if request.call is Call.VALIDATE:
            return self._validate(request.job)
        refused = {rule.op for rule in rules if rule.action == "refuse"}
        graphs = request.job.graphs
        supported = [self._supports(op, graphs[0], graphs, refused) for op in graphs[0].operations]
        if request.call is Call.SUPPORT:
            return Reply(body=wire.words(supported))
        if not all(supported):
            return self._fail(
                ResultCode.BAD_DATA, f"cannot run {graphs[0].operations[supported.index(False)].type}"
            )
        if request.call is Call.COMPILE:
            return Reply(body=wire.words([self._compile()]))
        if request.token and request.token % _PIDS != os.getpid():
            return self._fail(ResultCode.DEAD_OBJECT, "the model was compiled before the driver restarted")
        return self._execute(request.job, rules, self._memories.get(request.token, {}))

    def _compile(self) -> int:
        """A token that names this process and the compilation. Numbers come round again."""
        token = next(self._numbers) * _PIDS + os.getpid()
        self._memories[token] = {}
        return token

    def _supports(
        self, op: Operation, graph: Graph, graphs: Sequence[Graph], refused: set[str | None]
    ) -> bool:
        """In `refused`, None stands for every operation."""
        if None in refused or op.type in refused or op.type not in self._operations:
            return False
        inner = [graphs[number] for i in op.inputs if (number := graph.operands[i].graph)]
        return all(
            self._supports(other, part, graphs, refused) for part in inner for other in part.operations
        )

    def _validate(self, job: Job) -> Reply:
        try:
            check_graphs(_in_order(job).graphs)
        except InvalidGraph as error:
            return self._fail(ResultCode.BAD_DATA, f"invalid model: {error}")
        level, cause = required_level(job.graphs)
        if level > self._feature_level:
            return self._fail(ResultCode.BAD_DATA, f"{cause} needs feature level {level}")
        return Reply()

    def _execute(self, job: Job, rules: Sequence[Rule], memory: Memory) -> Reply:
        machine = machine_for([rule.fault() for rule in rules if rule.name], memory=memory)
        started = time.perf_counter()
        try:
            outputs = [tensor.values for tensor in Interpreter(machine).run(_in_order(job))]
        except InvalidGraph as error:
            return self._fail(ResultCode.OP_FAILED, str(error))
        except LoopLimit as error:
            return self._fail(ResultCode.MISSED_DEADLINE_TRANSIENT, str(error))
        body = wire.words([round((time.perf_counter() - started) * 1e6)])
        fits = all(output.nbytes <= room for output, room in zip(outputs, job.capacities, strict=True))
        writes = fits and not any(rule.action == "unwritten" for rule in rules)
        for output in outputs:
            body += wire.sized(wire.words(output.shape)) + wire.sized(output.tobytes() if writes else b"")
        return Reply(ResultCode.NO_ERROR if fits else ResultCode.OUTPUT_INSUFFICIENT_SIZE, body)

    def _fail(self, status: ResultCode, reason: str) -> Reply:
        log("E", self._name, f"{status.name}: {reason}")
        return Reply(status)


def _in_order(job: Job) -> Job:
    """NNAPI takes operations in any order, and the reference in the order of execution."""
    return replace(job, graphs=tuple(map(_sorted, job.graphs)))


def _sorted(graph: Graph) -> Graph:
    if len(graph.operations) < 2:
        return graph
    writer = {index: number for number, op in enumerate(graph.operations) for index in op.outputs}
    needs = {
        number: [writer[i] for i in op.inputs if i in writer] for number, op in enumerate(graph.operations)
    }
    try:
        order = TopologicalSorter(needs).static_order()
        return replace(graph, operations=tuple(graph.operations[number] for number in order))
    except CycleError:
        raise InvalidGraph("its operations form a cycle") from None
