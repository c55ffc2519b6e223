"""A column's lanes, on backends that stand in for phones."""

import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.backends.base import Backend, Ending, Outcome, Target
from harness.engine import column as columns
from harness.engine.column import Column
from harness.engine.session import DeviceSession, Rules
from harness.engine.tasks import Task, TaskQueue
from harness.errors import ConfigError, DeviceError
from harness.ir.modes import Mode
from harness.results.records import Identity
from tests.support.mock_backend import order

CASES = 40
GUARD = 30  # seconds; only against a hang


class FakePhone(Backend):
    """`opening(backend)` may wait or raise. `running(backend, number)` may return the reason for a loss."""

    isolated = on_host = False
    gone = ""

    def __init__(self, serial, opening=None, running=None, build="1"):
        self._identity = Identity("fake", "npu", "accelerator", details={"serial": serial, "build": build})
        self._opening, self._running = opening, running

    def __copy__(self):
        twin = object.__new__(FakePhone)
        vars(twin).update(vars(self), closed=threading.Event())
        return twin

    def open(self):
        if self._opening:
            self._opening(self)
        return self._identity

    def run(self, job):
        value = job.graphs[0].operands[0].array()
        if reason := self.gone or (self._running and self._running(self, int(value[0]))):
            return Outcome(Ending.LOST, reason)
        return Outcome(Ending.COMPUTED, outputs=(value,))

    def close(self):
        self.closed.set()


class Record:
    def __init__(self):
        self.results, self.warnings, self.errors = [], [], []
        self._changed = threading.Condition()

    def opened(self, identity):
        self._note([], identity)

    def found(self, finding):
        self._note(
            self.results,
            (finding.task.case.name, finding.identity.details["serial"], finding.judgement.status),
        )

    def warn(self, message):
        self._note(self.warnings, message)

    def unusable(self, error):
        self._note(self.errors, str(error))

    def until(self, condition):
        """A hook that holds a phone back."""

        def hook(*_):
            with self._changed:
                assert self._changed.wait_for(condition, GUARD)

        return hook

    def run(self, *phones, usable=True):
        source = SimpleNamespace(spec="spec", path=Path("spec"))
        tasks = [Task(source, order(n, f"case{n}"), Mode.SYNC) for n in range(CASES)]
        queue = TaskQueue(iter([tasks[:7], tasks[7:]]), lambda _: True)
        column = Column(Target("c", phones[0], phones[1:]), queue, Rules(), self, threading.Semaphore(), 1)
        threads = [threading.Thread(target=lane, daemon=True) for lane in column.lanes()]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(GUARD)
            assert not thread.is_alive()
        names = sorted(name for name, _, _ in self.results)
        assert names == (sorted(task.case.name for task in tasks) if usable else [])
        assert len(self.errors) == (0 if usable else 1)
        return Counter((serial, status) for _, serial, status in self.results)

    def _note(self, where, what):
        with self._changed:
            where.append(what)
            self._changed.notify_all()


@pytest.fixture
def record():
    return Record()


def vanish(phone, _number):
    phone.gone = "it fell off"
    return phone.gone


def refuse(_phone):
    raise DeviceError("it is switched off")


def opens_once():
    opened = []
    return lambda phone: refuse(phone) if opened else opened.append(phone)


def test_a_slow_phone_keeps_only_its_first_few_cases(record):
    busy = threading.Event()
    others_done = record.until(lambda: len(record.results) >= CASES - 4)
    slow = FakePhone("slow", running=lambda *_: busy.set() or others_done())
    tally = record.run(slow, FakePhone("quick", opening=lambda _: busy.wait(GUARD)))
    assert tally == {("slow", "pass"): 4, ("quick", "pass"): CASES - 4}


def test_a_phone_that_is_still_awaited_does_not_prolong_the_run(record):
    held = FakePhone("held", opening=lambda phone: phone.closed.wait() and refuse(phone))
    assert record.run(held, FakePhone("free")) == {("free", "pass"): CASES}
    assert not record.warnings


def test_the_work_of_a_phone_that_is_gone_waits_for_a_peer_that_is_still_opening(record):
    fell = threading.Event()
    first = FakePhone("a", opens_once(), lambda *arguments: fell.set() or vanish(*arguments))
    assert record.run(first, FakePhone("b", opening=lambda _: fell.wait(GUARD))) == {("b", "pass"): CASES}
    assert record.warnings == ["a device is set aside, and its peers take its work: it fell off"]


def test_when_every_phone_is_gone_each_case_is_lost_once(record):
    tally = record.run(*(FakePhone(serial, opens_once(), vanish) for serial in "abc"))
    assert {status for _, status in tally} == {"lost"}


def test_a_phone_that_keeps_losing_cases_is_set_aside_and_loses_none(record):
    joined = threading.Event()
    aside = record.until(lambda: record.warnings)
    good = FakePhone("good", running=lambda *_: joined.set() or aside())
    bad = FakePhone("bad", opens_once(), lambda *_: joined.wait(GUARD) and "a bad cable")
    assert record.run(good, bad) == {("good", "pass"): CASES}
    assert "bad keeps losing cases: a bad cable" in record.warnings[0]


def test_a_case_that_breaks_every_link_costs_only_itself(record):
    record.run(*(FakePhone(serial, running=lambda _, number: number == 9 and "panic") for serial in "ab"))
    assert [name for name, _, status in record.results if status != "pass"] == ["case9"]


def test_a_phone_that_comes_back_rejoins(record, monkeypatch):
    monkeypatch.setattr(columns, "_FIRST_PAUSE_SECONDS", 0.01)
    attempts = []
    late = FakePhone("late", opening=lambda phone: attempts.append(1) or attempts[2:] or refuse(phone))
    assert record.run(FakePhone("a", running=record.until(lambda: record.results)), late)["late", "pass"]
    assert record.warnings[-1] == "late is in use again"


def test_a_phone_that_differs_from_its_column_gets_no_work(record):
    odd = FakePhone("odd", opening=record.until(lambda: record.results), build="2")
    usual = FakePhone("usual", running=record.until(lambda: not record.results or record.warnings))
    assert record.run(odd, usual) == {("usual", "pass"): CASES}
    assert 'odd is unlike usual: its build was "1" and is now "2"' in record.warnings[0]


def test_a_column_is_unusable_once_every_phone_has_failed(record):
    assert not record.run(FakePhone("a", refuse), FakePhone("b", refuse), usable=False)
    assert record.errors == ["it is switched off; it is switched off"]


def test_a_refusal_of_the_column_ends_it_without_waiting_for_its_other_phones(record):
    def opened(_identity):
        raise ConfigError("its build has changed")

    record.opened = opened
    held = FakePhone("held", opening=lambda phone: phone.closed.wait() and refuse(phone))
    assert not record.run(FakePhone("a"), FakePhone("b"), held, usable=False)
    assert record.errors == ["its build has changed"]


def test_a_session_prefers_the_backend_that_roams():
    session = DeviceSession(Target("c", FakePhone("first"), roaming=FakePhone("any")), Rules())
    assert session.open().details["serial"] == "any"
