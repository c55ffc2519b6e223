"""Leases and their queue, the battery's limits, and the keys of both. None of this needs a phone."""

import os
import subprocess
import sys
import threading

import pytest

from harness.backends.registry import create_backend
from harness.devices.config import load_config
from harness.devices.health import Limits
from harness.devices.leases import FOLDER_VARIABLE, Lease
from harness.devices.pool import DevicePool, InUse
from harness.devices.transport.adb import AdbFinder
from harness.devices.transport.adb.phone import parse_battery
from harness.devices.transport.adb.selector import PhoneInfo
from harness.devices.transport.adb.server import AdbServer, is_address
from harness.errors import ConfigError, DeviceError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "leases"))
    return tmp_path / "leases"


def info(serial, number, port=1):
    return PhoneInfo(AdbServer("127.0.0.1", port), serial, "device", "Pixel", {"ro.serialno": number})


def held(phone):
    lease = Lease(phone)
    assert lease.try_acquire()
    return lease


def test_a_killed_holder_or_waiter_frees_its_place():
    code = (
        "from harness.devices.leases import Lease; "
        "Lease('a').try_acquire(); Lease('b').queue_up(); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert not Lease("a").try_acquire()
        assert Lease("a").holder == f"process {other.pid} of user {os.getuid()}"
        other.kill()
    assert Lease("a").try_acquire()
    assert Lease("b").try_acquire()


def test_the_longest_waiter_is_next_and_the_holder_cannot_take_it_straight_back():
    holder, first, second = held("a"), Lease("a"), Lease("a")
    assert not holder.wanted
    first.queue_up()
    second.queue_up()
    assert holder.wanted
    holder.release()
    assert [holder.try_acquire(), second.try_acquire(), first.try_acquire()] == [False, False, True]
    second.release()
    assert not first.wanted


def test_a_suspended_waiter_is_passed_over(folder):
    Lease("a").queue_up()
    (ticket,) = folder.iterdir()
    os.utime(ticket, (0, 0))
    assert Lease("a").try_acquire()


def test_every_user_may_use_the_files_whatever_the_umask(folder):
    before = os.umask(0o077)
    try:
        held("a")
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o7777 for path in (folder, *folder.iterdir())] == [0o1777, 0o666]


def test_a_folder_that_cannot_be_used_is_an_error_with_the_way_out(folder):
    folder.write_text("")
    with pytest.raises(DeviceError, match=f"set {FOLDER_VARIABLE} to a folder"):
        Lease("a").try_acquire()


def test_a_phone_is_known_by_its_own_serial_number_unless_that_is_a_placeholder():
    assert info("R58", "R58").identity == info("pool:5555", "R58", port=2).identity
    assert info("a", "0123456789ABCDEF").identity != info("b", "0123456789ABCDEF").identity
    serials = ("10.0.0.7:5555", "phone.lan:5555", "[::1]:5555", "R58M12", "12:30", "adb-R58._adb-tls._tcp")
    assert list(map(is_address, serials)) == [True] * 3 + [False] * 3


def test_a_rack_gives_a_free_phone_and_one_process_shares_its_lease():
    phones = [info("a", "A"), info("b", "B")]
    held(phones[0].identity)
    (phone, one), (_, two) = (
        DevicePool(AdbFinder([], 1), phones).take(phones, 0, threading.Event(), pytest.fail) for _ in range(2)
    )
    assert (phone.serial, one) == ("b", two)
    one.leave()
    assert not Lease(phone.identity).try_acquire()
    two.leave()
    assert Lease(phone.identity).try_acquire()


def test_a_wait_is_announced_once_and_only_while_the_run_has_no_phone_of_the_pool(monkeypatch):
    monkeypatch.setattr("harness.devices.pool._QUIET_SECONDS", 0.1)
    pool, never, said = DevicePool(AdbFinder([], 1), [info("a", "A"), info("b", "B")]), threading.Event(), []
    held(pool.phones[0].identity)

    def wait():
        with pytest.raises(InUse, match=r"still after 0.6 s \(lease_timeout\): a by process"):
            pool.take(pool.phones[:1], 0.6, never, said.append)
        return len(said)

    _, reservation = pool.take(pool.phones, 0, never, said.append)
    assert wait() == 0
    reservation.leave()
    assert wait() == 1


def test_users_of_one_phone_take_turns():
    phones, never, order = [info("a", "A")], threading.Event(), []
    _, reservation = DevicePool(AdbFinder([], 1), phones).take(phones, 0, never, pytest.fail)

    def second():
        with reservation.turn(never):
            order.append("second")

    with reservation.turn(never):
        thread = threading.Thread(target=second)
        thread.start()
        thread.join(0.2)
        order.append("first")
    thread.join()
    reservation.leave()
    assert order == ["first", "second"]


@pytest.mark.parametrize(
    ("dump", "complaint"),
    [
        ("  present: true\n  level: 80\n  scale: 100\n  temperature: 450\n", ""),
        ("  level: 80\r\n  temperature: 451\r\n", "it is at 45.1 °C, over 45 °C (max_temperature)"),
        ("  level: 20\n  scale: 200\n  temperature: -50\n", "its battery is at 10%, under 15% (min_battery)"),
        ("  present: false\n  level: 0\n", ""),
        ("sh: dumpsys: not found", ""),
    ],
)
def test_the_battery_s_limits(dump, complaint):
    assert Limits().complaint(parse_battery(dump)) == complaint


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("adb: []", '"adb" is an empty list'),
        ("adb: [{}, {prot: 1}]", 'did you mean "port"?'),
        ("adb: [R58]", "must be a mapping"),
        ("reboot: true", '"reboot" is for phones and boards, so it needs "adb"'),
        ("adb: {}, min_battery: 101", "at most 100"),
    ],
)
def test_wrong_keys(tmp_path, keys, message):
    (tmp_path / "d.yaml").write_text(f"devices:\n  p: {{backend: nnapi, {keys}}}")
    with pytest.raises(ConfigError) as raised:
        create_backend(load_config(tmp_path / "d.yaml").entries["p"])
    assert message in str(raised.value)
