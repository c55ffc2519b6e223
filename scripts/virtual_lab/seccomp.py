"""The system-call filter that keeps the lab off vsock, which no network namespace contains."""

import errno
import platform
import socket
import struct
from typing import NamedTuple

from .common import LabError


class _Abi(NamedTuple):
    audit_arch: int
    socket: int
    socketcall: int | None = None


# A process can use any ABI that its kernel has, so each machine lists them all.
_ABIS = {
    "x86_64": (_Abi(0xC000003E, 41), _Abi(0x40000003, 359, socketcall=102)),
    "aarch64": (_Abi(0xC00000B7, 198), _Abi(0x40000028, 281)),
}
_X32_BIT = 0x40000000  # x32 has x86_64's audit_arch and numbers, with this bit set
_IO_URING_SETUP = 425  # under every ABI; a ring can make a socket without a system call
_SOCKETCALL_SOCKET = 1  # its family is behind a pointer, which a filter cannot follow

_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM


def vsock_filter(machine: str = platform.machine()) -> bytes:
    """A classic BPF program."""
    if machine not in _ABIS:
        raise LabError(f"it can confine adbd on {' and '.join(_ABIS)}, but this machine is {machine}")
    blocks = [_when(abi.audit_arch, _rules_for(abi)) for abi in _ABIS[machine]]
    return _step(_LOAD, _ARCH) + b"".join(blocks) + _step(_RETURN, _REFUSE)


def _rules_for(abi: _Abi) -> bytes:
    rules = _step(_LOAD, _NUMBER) + _step(_AND, ~_X32_BIT & 0xFFFFFFFF)
    rules += _when(_IO_URING_SETUP, _step(_RETURN, _REFUSE))
    rules += _when(abi.socket, _refuse_first_argument(socket.AF_VSOCK))
    if abi.socketcall is not None:
        rules += _when(abi.socketcall, _refuse_first_argument(_SOCKETCALL_SOCKET))
    return rules + _step(_RETURN, _ALLOW)


def _refuse_first_argument(value: int) -> bytes:
    return _step(_LOAD, _FIRST_ARGUMENT) + _when(value, _step(_RETURN, _REFUSE)) + _step(_RETURN, _ALLOW)


def _when(value: int, block: bytes) -> bytes:
    """Enters a block, which must end in a return, if the loaded word has this value."""
    return _step(_JUMP_IF_EQUAL, value, skip_if_false=len(block) // 8) + block


def _step(code: int, operand: int, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", code, 0, skip_if_false, operand)
