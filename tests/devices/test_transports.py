"""A transport that is not adb gets pools, leases and recovery with no edit above it."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import harness
from harness.backends.registry import create_backend
from harness.devices.leases import FOLDER_VARIABLE, Lease
from harness.devices.pool import InUse
from harness.devices.stream import LinkError
from harness.devices.transport import FINDERS
from harness.devices.transport.base import Discovery, Finder
from harness.devices.transport.local import LocalTransport
from harness.engine.session import DeviceSession, Rules
from harness.errors import ConfigError
from tests.support import tflite as cases
from tests.support.graphs import entry

BOARDS = {}  # the open ones, by name


@dataclass(frozen=True)
class BoardInfo:
    name: str
    model: str
    build = serial_number = ""

    @property
    def identity(self):
        return self.name


class Board(LocalTransport):
    is_unplugged = False

    def start(self, command, environment):
        self.stream = super().start(command, environment)
        return self.stream

    def reconnect(self):
        if self.is_unplugged:
            raise LinkError("it is unplugged")


class Boards(Finder):
    def __init__(self, sections, link_seconds):
        self._boards = [BoardInfo(each.text("name"), each.text("model")) for each in sections]

    def discover(self):
        return Discovery(self._boards)

    def connect(self, device):
        board = BOARDS[device.name] = Board(Path.cwd())
        board.details = {"serial": device.name, "model": device.model}
        return board


@pytest.fixture
def targets(monkeypatch, tmp_path):
    pytest.importorskip("ai_edge_litert")
    monkeypatch.setitem(FINDERS, "board", f"{__name__}:Boards")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    boards = "[{name: a1, model: A}, {name: a2, model: A}, {name: b, model: B}]"
    keys = f"backend: litert, accelerator: cpu, board: {boards}, lease_timeout: 0.1, recovery_timeout: 1"
    return create_backend(entry(f"{{{keys}}}")).targets("rack")


def test_its_devices_form_pools_and_are_leased(targets):
    assert [(target.column, len(target.peers)) for target in targets] == [("rack/A", 1), ("rack/B", 0)]
    held = Lease("b")
    assert held.try_acquire()
    with pytest.raises(InUse):
        DeviceSession(targets[1], Rules()).open()
    held.release()


def test_a_broken_link_is_mended_and_a_lost_device_s_work_goes_to_its_peer(targets):
    session, serials = DeviceSession(targets[0], Rules()), []
    session.open()
    for unplugged in (False, True):
        BOARDS["a1"].is_unplugged = unplugged
        BOARDS["a1"].stream.close()
        session.backend._session._client._stream.close()
        finding = session.check(cases.add())
        assert finding.judgement.status == "pass"
        serials.append(finding.identity.details["serial"])
    session.close()
    assert serials == ["a1", "a2"]


def test_a_script_gives_its_stdout_whatever_its_status(tmp_path):
    assert LocalTransport(tmp_path).shell("printf one; cat; echo two >&2; exit 3") == "one"


def test_an_entry_has_one_transport(targets):
    with pytest.raises(ConfigError, match='"board" cannot go with "adb"'):
        create_backend(entry("{backend: nnapi, adb: {}, board: {}}"))


def test_nothing_above_the_transports_knows_adb():
    root = Path(harness.__file__).parent
    above = (file for file in root.rglob("*.py") if not file.is_relative_to(root / "devices" / "transport"))
    assert [
        file
        for file in above
        if re.search(r"""transport\.adb|import adbutils|["']adb["']""", file.read_text())
    ] == []
