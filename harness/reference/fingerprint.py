"""FarmHash's 64-bit fingerprint, of many keys of one length at once.

A word here is a uint64 vector with one element for each key, so all arithmetic is modulo 2 ** 64.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.ir import Array

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_SEED = 81
_BLOCK = 64

_Pair = tuple[Array, Array]


def fingerprint64(keys: Array) -> Array:
    """The fingerprint of each row of a uint8 matrix."""
    length = keys.shape[1]
    if length < 4:
        return _tiny(keys)
    if length > _BLOCK:
        return _long(keys)
    multiplier = _K2 + 2 * length
    pair = _short(keys, multiplier) if length <= 16 else _medium(keys, multiplier)
    return _fold(*pair, multiplier)


def _words(span: Array, size: int = 8) -> list[Array]:
    """Columns of bytes, as little-endian words of `size` bytes."""
    return list(np.ascontiguousarray(span).view(f"<u{size}").astype(np.uint64).T)


def _rotate(word: Array, bits: int) -> Array:
    return np.asarray(word >> bits | word << (64 - bits))


def _smear(word: Array) -> Array:
    return np.asarray(word ^ word >> 47)


def _fold(u: Array, v: Array, multiplier: Array | int) -> Array:
    """Two words into one."""
    once = _smear((u ^ v) * multiplier)
    return _smear((once ^ v) * multiplier) * multiplier


def _tiny(keys: Array) -> Array:
    """Up to 3 bytes."""
    count, length = keys.shape
    if not length:
        return np.full(count, _K2, np.uint64)
    first, middle, last = _words(keys[:, [0, length // 2, -1]], 1)
    return _smear((first + (middle << 8)) * _K2 ^ (length + (last << 2)) * _K0) * _K2


def _short(keys: Array, multiplier: int) -> _Pair:
    """4 to 16 bytes: a word from each end, which may overlap."""
    length = keys.shape[1]
    size = 4 if length < 8 else 8
    head, tail = _words(np.hstack([keys[:, :size], keys[:, -size:]]), size)
    if size == 4:
        return length + (head << 3), tail
    head = head + _K2
    return _rotate(tail, 37) * multiplier + head, (_rotate(head, 25) + tail) * multiplier


def _medium(keys: Array, multiplier: int) -> _Pair:
    """17 to 64 bytes: the outer 16 at each end and then, if that is not all, the next 16 inward."""
    whole = keys.shape[1] <= 32
    head, tail = _words(keys[:, :16]), _words(keys[:, -16:])
    lead = head[0] * (_K1 if whole else _K2)
    u, v = _cross(lead, head[1], tail[1] * multiplier, tail[0] * _K2, _K2)
    if whole:
        return u, v
    head, tail = _words(keys[:, 16:32]), _words(keys[:, -32:-16])
    carried = (u + tail[0]) * multiplier, (_fold(u, v, multiplier) + tail[1]) * multiplier
    return _cross(head[0] * multiplier, head[1], *carried, lead)


def _cross(a: Array, b: Array, c: Array, d: Array, salt: Array | int) -> _Pair:
    """Four words into two."""
    return _rotate(a + b, 43) + _rotate(c, 30) + d, a + _rotate(b + salt, 18) + c


class _State(NamedTuple):
    x: Array
    y: Array
    z: Array
    v: _Pair  # from the first half of the latest block
    w: _Pair  # from its second half


def _long(keys: Array) -> Array:
    """Over 64 bytes: block by block, ending on the last 64 bytes even where they overlap the block before."""
    count, length = keys.shape
    seed = np.full(count, _SEED, np.uint64)
    zeros = (np.zeros_like(seed),) * 2
    y = seed * _K1 + 113
    state = _State(seed * _K2 + _words(keys[:, :8])[0], y, _smear(y * _K2 + 113) * _K2, zeros, zeros)
    for start in range(0, length - _BLOCK, _BLOCK):
        state = _absorb(state, _words(keys[:, start : start + _BLOCK]), _K1, 1)

    multiplier = _K1 + 2 * (state.z & 0xFF)
    w0 = state.w[0] + (length - 1) % _BLOCK
    v0 = state.v[0] + w0
    state = state._replace(v=(v0, state.v[1]), w=(w0 + v0, state.w[1]))
    x, y, z, v, w = _absorb(state, _words(keys[:, -_BLOCK:]), multiplier, 9)
    first, second = (_fold(v[i], w[i], multiplier) for i in range(2))
    return _fold(first + _smear(y) * _K0 + z, second + x, multiplier)


def _absorb(state: _State, block: Sequence[Array], multiplier: Array | int, weight: int) -> _State:
    """The state after eight more words. Its x and z change places each time."""
    x, y, z, v, w = state
    next_z = _rotate(x + y + v[0] + block[1], 37) * multiplier ^ w[1] * weight
    next_y = _rotate(y + v[1] + block[6], 42) * multiplier + v[0] * weight + block[5]
    next_x = _rotate(z + w[0], 33) * multiplier
    next_v = _stir(block[:4], v[1] * multiplier, next_z + w[0])
    next_w = _stir(block[4:], next_x + w[1], next_y + block[2])
    return _State(next_x, next_y, next_z, next_v, next_w)


def _stir(half: Sequence[Array], a: Array, b: Array) -> _Pair:
    """Four words and two seeds into two words."""
    one = a + half[0]
    three = one + half[1] + half[2]
    return three + half[3], _rotate(b + one + half[3], 21) + _rotate(three, 44) + one
