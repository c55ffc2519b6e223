import socket

import pytest

from harness.devices.stream import Stream
from harness.devices.transport.adb import logcat
from harness.devices.transport.adb.logcat import Logcat


@pytest.fixture
def following():
    ours, phone = socket.socketpair()
    log = Logcat(Stream(ours))
    with phone:
        yield log, phone.sendall
        log.close()


def test_a_case_gets_the_lines_between_its_own_markers(following):
    log, write = following
    write(b"I h: begin a/1\r\nE npu: \xff bad\r\nI h: end a/1\r\nI h: begin a/11\nI h: end a/11\nI h: be")
    assert log.between("a/1") == "I h: begin a/1\nE npu: \ufffd bad\nI h: end a/1"
    write(b"gin a/2\nI h: end a/2\n")
    assert log.between("a/2") == "I h: begin a/2\nI h: end a/2"


def test_a_long_part_keeps_its_end(following, monkeypatch):
    monkeypatch.setattr(logcat, "_LINES_PER_CASE", 3)
    log, write = following
    write(b"h: begin a/1\n1\n2\n3\nh: end a/1\n")
    assert log.between("a/1") == "2\n3\nh: end a/1"


def test_missing_markers_are_said_to_be_missing(following, monkeypatch):
    monkeypatch.setattr(logcat, "_PATIENCE_SECONDS", 0.01)
    assert "did not show" in following[0].between("a/1")
