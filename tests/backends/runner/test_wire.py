import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.backends.runner import build
from harness.backends.runner.wire import Frame, FrameDecoder, PayloadReader, blob, encode_frame, text, words
from harness.devices.stream import LinkError


@given(st.lists(st.tuples(st.binary(max_size=9), st.binary(max_size=40)), max_size=5), st.integers(1, 50))
def test_frames_are_found_through_noise_in_any_chunking(parts, chunk):
    stream = b"".join(noise.replace(b"N", b"") + encode_frame(18, 7, payload) for noise, payload in parts)
    decoder, found = FrameDecoder(), []
    for start in range(0, len(stream), chunk):
        decoder.feed(stream[start : start + chunk])
        found += iter(decoder.take, None)
    assert found == [Frame(18, 7, payload) for _, payload in parts]


@pytest.mark.parametrize("position", range(4, 28))
def test_any_damaged_byte_is_a_link_error(position):
    frame = bytearray(encode_frame(18, 7, b"data"))
    frame[position] ^= 0x10
    decoder = FrameDecoder()
    decoder.feed(frame)
    with pytest.raises(LinkError, match="damaged"):
        decoder.take()


def test_payload_fields():
    reader = PayloadReader(words([1, 2]) + blob(b"abcde") + text("é"))
    assert (reader.words(), reader.blob(), reader.text()) == ((1, 2), b"abcde", "é")
    with pytest.raises(LinkError):
        reader.word()


@pytest.mark.parametrize(
    ("abi", "machine", "linker"),
    [
        ("arm64-v8a", 183, b"/system/bin/linker64\0"),
        ("armeabi-v7a", 40, b"/system/bin/linker\0"),
        ("x86_64", 62, b"/system/bin/linker64\0"),
        ("linux-x86_64", 62, b"/lib64/ld-linux-x86-64.so.2\0"),
        ("linux-aarch64", 183, b"/lib/ld-linux-aarch64.so.1\0"),
        ("linux-armv7l", 40, b"/lib/ld-linux-armhf.so.3\0"),
    ],
)
def test_each_runner_is_built_for_its_machine_and_linker(abi, machine, linker):
    binary = build.binary_path(abi).read_bytes()
    elf_type, elf_machine = struct.unpack_from("<HH", binary, 16)
    assert (binary[:4], elf_machine) == (b"\x7fELF", machine)
    assert linker in binary
    assert elf_type == 3 or abi.startswith("linux"), "Android runs only position-independent executables"
