import tracemalloc

import pytest

from harness.dsl.source import compile_source

SPEC = """# café
x = Input("é", ("TENSOR_INT32", [1]))
y = Output("y", ("TENSOR_INT32", [1]))
Model().Operation("ABS", x).To(y)
Example({x: [-1], y: [1]})
"""
RUN = "0, -0, -0.0, 1e5, 2.5E-3, 1e999, 123456789012345678901234567890, " * 50
LINES = RUN.replace("1e5, ", "1e5,\n")


@pytest.mark.parametrize(
    "raw",
    [
        SPEC.encode(),
        SPEC.encode("utf-8-sig"),
        SPEC.replace("\n", "\r\n").encode("utf-8-sig"),
        SPEC.replace("\n", "\r").encode(),
        SPEC.replace("\n", "\r\n").encode("utf-16"),
        b"# -*- coding: latin-1 -*-\n" + SPEC.encode("latin-1"),
        b"#!/usr/bin/python\r\n# vim: set fileencoding=cp437 :\r\n" + SPEC.encode("cp437"),
        b"# -*- coding: utf-8-unix -*-\n" + SPEC.encode(),
        (SPEC + "# cut short").encode("utf-16")[:-1],
        b"x = 1\n# coding: latin-1\n" + SPEC.encode(),
    ],
)
def test_encodings_and_line_endings(load, raw):
    assert load(raw)[0].graphs[0].operands[0].name == "é"


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (SPEC.encode("latin-1"), ":1: byte 0xe9 is not UTF-8; save it as UTF-8"),
        (b"\r\n\r\n\r\n" + SPEC.encode("latin-1"), ":4: byte 0xe9 is not UTF-8; save it as UTF-8"),
        ("x = 1".encode("utf-16-le"), ":1: it holds a NUL byte, so it is not UTF-8 text; save it as UTF-8"),
        (b"# coding: klingon\n", ":1: its coding line cannot be used (unknown encoding: klingon); remove it"),
    ],
)
def test_text_that_cannot_be_decoded(refusal, raw, message):
    assert refusal(raw) == message


def test_a_spec_finds_files_beside_it_in_a_path_with_spaces_and_accents(load, tmp_path):
    (tmp_path / "mes spécs").mkdir()
    (tmp_path / "mes spécs" / "name.txt").write_text("beside")
    named = "]}, name=pathlib.Path(__file__).with_name('name.txt').read_text())"
    cases = load("import pathlib\n" + SPEC.replace("]})", named), "mes spécs/é 1.mod.py")
    assert [case.name for case in cases] == ["é 1_beside"]


@pytest.mark.parametrize(
    ("text", "is_lifted"),
    [
        (f"v = [{RUN}]", True),
        (f"v = [\n{LINES} 7 * 6, 'x']", True),
        (f"v = [{RUN} 2 - 1]", True),
        (f"def f(): return [{RUN}]\nf().clear()\nv = f()", True),
        (f"class Echo:\n  def __getitem__(self, key): return key\nv = Echo()[{RUN} 1]", True),
        (f"v = [{RUN} 1., .5, +1, 2 - 1, 3]", False),
        (f"v = '[{RUN}]'", False),
        (f"v = '''[{LINES}]''', [{RUN}]", False),
        (f"v = 1 # [{RUN}]", False),
        (f"__number_runs__ = 3\nv = [{RUN}]", False),
        (f"match [{RUN}]:\n  case [{RUN}]: v = 1", False),
    ],
    ids=range(11),
)
def test_long_lists_of_numbers_mean_what_they_mean_in_python(text, is_lifted):
    code, names = compile_source(text, "spec")
    assert bool(names) == is_lifted
    plain = {}
    exec(code, names)
    exec(text, plain)
    assert repr(names["v"]) == repr(plain["v"])


def test_lines_keep_their_numbers_after_a_long_list(refusal):
    assert refusal(f"v = [{LINES} 1 // 0]").startswith(":51: ZeroDivisionError")
    assert refusal(f"v = [{LINES}]\n\nif").startswith(":53: syntax error")


def test_a_long_list_takes_little_memory_to_compile():
    text = f"v = [{'-0.123456, ' * 50_000}]"
    tracemalloc.start()
    try:
        compile_source(text, "spec")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 100 * 50_000
