"""The one reader of a user's files."""

from pathlib import Path

import pytest

from harness.files import UnreadableFile, read_bytes, read_text
from harness.limits import MIB


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_decides_the_encoding_and_newlines_become_plain(tmp_path, encoding):
    (tmp_path / "a").write_bytes("\ufeffé\r\nb\rc\n".encode(encoding))
    assert read_text(tmp_path / "a", MIB) == "é\nb\nc\n"


def test_a_file_may_be_as_large_as_the_limit_and_no_larger(tmp_path):
    (tmp_path / "a").write_bytes(bytes(MIB))
    assert len(read_bytes(tmp_path / "a", MIB)) == MIB
    with pytest.raises(UnreadableFile, match="a: it is over the limit of 1 MiB"):
        read_bytes(tmp_path / "a", MIB - 1)


def test_a_stream_without_end_is_cut_off_at_the_limit():
    with pytest.raises(UnreadableFile, match="over the limit"):
        read_bytes(Path("/dev/zero"), MIB)
