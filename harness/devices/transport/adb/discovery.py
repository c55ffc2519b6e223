"""Finds an entry's phones. All are asked at once, and one that does not answer is not waited for long."""

import contextlib
import queue
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from harness.devices.stream import LinkError
from harness.devices.transport.adb.selector import PhoneInfo, PhoneSelector, as_listed, examine, listed
from harness.devices.transport.adb.server import AdbServer
from harness.devices.transport.base import Discovery
from harness.errors import DeviceError, HarnessError

# Once a phone has been found, the others have this long, or longer if that one was slow too.
_GRACE_SECONDS = 3.0

_Report = list[PhoneInfo] | PhoneInfo | Exception


def survey(server: AdbServer) -> list[PhoneInfo]:
    """All that a server sees. Raises `HarnessError` if it does not answer."""
    search = _Search([PhoneSelector(server)])
    if search.silent:
        raise search.silent[server]
    return search.seen


def discover(selectors: Sequence[PhoneSelector]) -> Discovery:
    """If no phone matches, the `DeviceError` says what adb does see."""
    search = _Search(selectors)
    unique: dict[str, PhoneInfo] = {}
    for phone in search.seen:
        if any(selector.matches(phone) for selector in selectors):
            unique.setdefault(phone.identity, phone)  # it may be attached in two ways
    if not unique:
        raise DeviceError("; ".join(dict.fromkeys(map(search.excuse, selectors))))
    absent = [p for p in search.seen if not p.usable and any(s.might_match(p) for s in selectors)]
    unmatched = [s for s in selectors if not any(s.matches(p) or s.might_match(p) for p in search.seen)]
    left_out = [*map(str, absent), *dict.fromkeys(map(search.excuse, unmatched))]
    phones = list(unique.values())
    other_models = {as_listed(p.model) for p in absent if p.model} - {as_listed(phones[0].model)}
    return Discovery(phones, left_out, bool(other_models))


class _Search:
    def __init__(self, selectors: Sequence[PhoneSelector]) -> None:
        self._selectors = selectors
        self._servers = list(dict.fromkeys(selector.server for selector in selectors))
        self.silent: dict[AdbServer, HarnessError] = {
            server: LinkError(f"adb at {server} does not answer") for server in self._servers
        }
        self._unlisted = set(self._servers)
        self._phones: dict[tuple[AdbServer, str], PhoneInfo] = {}
        self._asked: set[tuple[AdbServer, str]] = set()
        self._reports: queue.Queue[tuple[AdbServer, _Report]] = queue.Queue()
        for server in self._servers:
            self._start(server, partial(self._list, server))
        self._collect()

    @property
    def seen(self) -> list[PhoneInfo]:
        """In the order of the servers, and USB before TCP."""
        phones = sorted(
            self._phones.values(), key=lambda p: (self._servers.index(p.server), p.is_networked, p.serial)
        )
        return [replace(phone, names_server=len(self._servers) > 1) for phone in phones]

    def excuse(self, selector: PhoneSelector) -> str:
        if selector.server in self.silent:
            return str(self.silent[selector.server])
        sees = "; ".join(str(phone) for phone in self.seen if phone.server == selector.server)
        adb = f"adb at {selector.server}" if len(self._servers) > 1 else "adb"
        return f"{selector.lack}. {adb} sees {sees or 'no device: plug one in and turn on USB debugging'}"

    def _list(self, server: AdbServer) -> list[PhoneInfo]:
        for selector in self._selectors:
            if selector.server == server:
                with contextlib.suppress(LinkError):
                    server.reattach(selector.serial)
        return listed(server)

    def _start(self, server: AdbServer, ask: Callable[[], _Report]) -> None:
        def work() -> None:
            try:
                self._reports.put((server, ask()))
            except Exception as error:
                self._reports.put((server, error))

        threading.Thread(target=work, daemon=True).start()

    def _collect(self) -> None:
        started, deadline = time.monotonic(), None
        with contextlib.suppress(queue.Empty):
            while self._unlisted or any(self._is_awaited(self._phones[key]) for key in self._asked):
                self._note(*self._reports.get(timeout=deadline and max(deadline - time.monotonic(), 0)))
                if not deadline and any(map(self._is_met, self._selectors)):
                    now = time.monotonic()
                    deadline = now + max(_GRACE_SECONDS, now - started)

    def _note(self, server: AdbServer, report: _Report) -> None:
        self._unlisted.discard(server)
        if isinstance(report, LinkError):
            self.silent[server] = report
        elif isinstance(report, Exception):
            raise report
        elif isinstance(report, PhoneInfo):
            self._phones[server, report.serial] = report
            self._asked.discard((server, report.serial))
        else:
            del self.silent[server]
            for phone in report:
                self._phones[server, phone.serial] = phone.unresponsive() if phone.usable else phone
                if phone.usable:
                    self._asked.add((server, phone.serial))
                    self._start(server, partial(examine, phone))

    def _is_met(self, selector: PhoneSelector) -> bool:
        return any(map(selector.matches, self._phones.values()))

    def _is_awaited(self, phone: PhoneInfo) -> bool:
        return any(
            selector.might_match(phone) or (selector.server == phone.server and not self._is_met(selector))
            for selector in self._selectors
        )
