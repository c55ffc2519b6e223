import codecs
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import limits
from harness.errors import InputError
from harness.formats.cases import read_cases, write_cases
from harness.ir import float32
from harness.reference.answers import with_reference_outputs
from tests.support.generators import generators, random_case

# Format version 1, which every later release must still read.
VERSION_1 = """{"format": "npu-harness-cases", "format_version": 1,
 "cases": [{"name": "négation", "version": "V1_2", "graphs": [{
   "operands": [
     {"name": "x", "type": "TENSOR_QUANT8_ASYMM", "shape": [2], "lifetime": "input", "scale": 0.1,
      "zero_point": 3, "buffer": 0},
     {"name": "y", "type": "TENSOR_FLOAT32", "shape": [2], "lifetime": "output", "buffer": 1}],
   "operations": [{"type": "DEQUANTIZE", "inputs": [0], "outputs": [1]}], "inputs": [0], "outputs": [1]}]}],
 "buffers": ["Aw0=", "AAAAAAAAgD8="]}"""


def read(tmp_path, content, name="a.cases.json"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_cases(path)


@pytest.mark.parametrize(
    "content",
    [
        VERSION_1,
        VERSION_1.replace("\n", "\r\n"),
        codecs.BOM_UTF8 + VERSION_1.encode(),
        VERSION_1.encode("utf-16"),
        gzip.compress(VERSION_1.encode()),
    ],
    ids=["plain", "crlf", "bom", "utf-16", "gzip under a plain name"],
)
def test_reads_version_1_however_it_was_saved(tmp_path, content):
    (case,) = read(tmp_path, content)
    x, y = case.graphs[0].operands
    assert (case.name, case.version) == ("négation", "V1_2")
    assert (x.type.scale, x.type.zero_point, x.array().tolist()) == (float32(0.1), 3, [3, 13])
    assert y.array().tolist() == [0.0, 1.0]


@pytest.mark.parametrize("name", ["a.cases.json", "a.cases.json.gz"])
def test_cases_of_every_operation_survive_a_round_trip(tmp_path, name):
    cases = [with_reference_outputs(random_case(operation, 0)) for operation in generators()]
    for number, case in enumerate(cases):
        write_cases([case], tmp_path / f"{number}{name}")
        assert read_cases(tmp_path / f"{number}{name}") == [case]


def test_a_file_is_never_replaced(tmp_path):
    cases = read(tmp_path, VERSION_1)
    with pytest.raises(FileExistsError):
        write_cases(cases, tmp_path / "a.cases.json")
    assert (tmp_path / "a.cases.json").read_text() == VERSION_1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a valid case file"),
        (VERSION_1[:200], "not a valid case file"),
        ("{}", '"format" must be "npu-harness-cases"'),
        ("[" * 100_000, "not a valid case file"),
        ('{"x": ' + "[" * 100_000, "nested too deeply"),
        (VERSION_1.replace('"format_version": 1', '"format_version": 5'), "version 5.*upgrade npu-harness"),
        (VERSION_1.replace("zero_point", "zeropoint"), r"unknown field `zeropoint` - at `\$.cases\[0\]"),
        (VERSION_1.replace("TENSOR_FLOAT32", "FLOAT64"), "FLOAT64"),
        (VERSION_1.replace('"buffer": 1', '"buffer": 2'), 'case "négation": operand "y" uses buffer 2'),
        (VERSION_1.replace("Aw0=", "!!"), "base64"),
        (gzip.compress(VERSION_1.encode())[:-20], "damaged or cut short"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"a\.cases\.json: .*{message}"):
        read(tmp_path, content)


def test_a_byte_that_is_not_utf8_is_refused_only_where_it_is_read(tmp_path):
    (tmp_path / "a.cases.json").write_bytes(b'{"note": "caf\xe9", ' + VERSION_1.strip().encode()[1:])
    assert [case.name for case in read_cases(tmp_path / "a.cases.json")] == ["négation"]
    (tmp_path / "a.cases.json").write_bytes(VERSION_1.encode("latin-1"))
    with pytest.raises(InputError, match=r"a\.cases\.json: .*UTF-8"):
        read_cases(tmp_path / "a.cases.json")


def test_two_cases_cannot_share_a_name(tmp_path):
    document = json.loads(VERSION_1)
    document["cases"] *= 2
    with pytest.raises(InputError, match='two cases are named "négation"'):
        read(tmp_path, json.dumps(document))


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CASE_FILE_BYTES", limits.MIB)
    with pytest.raises(InputError, match="once unpacked it is over the limit of 1 MiB"):
        read(tmp_path, gzip.compress(b" " * 2 * limits.MIB))
    with pytest.raises(InputError, match="it is over the limit of 1 MiB"):
        read(tmp_path, b" " * 2 * limits.MIB)
    monkeypatch.setattr(limits, "CASES_PER_SPEC", 0)
    with pytest.raises(InputError, match="more cases than the limit"):
        read(tmp_path, VERSION_1)


@given(st.integers(0, len(VERSION_1) - 1), st.sampled_from(["", "-", "9" * 30, "0", "null", "[]", "1e999"]))
def test_any_damage_is_an_input_error_or_harmless(tmp_path_factory, position, text):
    try:
        cases = read(
            tmp_path_factory.mktemp("damaged"), VERSION_1[:position] + text + VERSION_1[position + 1 :]
        )
    except InputError as error:
        assert "a.cases.json: " in str(error)
    else:
        assert len(cases) == 1
