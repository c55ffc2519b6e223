"""The parts of the lab that need no phone."""

import shutil
import struct
import subprocess
import sys

import pytest

if sys.platform != "linux":
    pytest.skip("the lab needs Linux", allow_module_level=True)

from scripts.virtual_lab import build, options
from scripts.virtual_lab.cache import cached
from scripts.virtual_lab.common import PACKAGE
from scripts.virtual_lab.rules import RuleBook, parse_rule
from scripts.virtual_lab.seccomp import vsock_filter


def test_values_are_for_one_phone_or_for_all():
    arguments = ["--phones", "2", "--api", "30", "--api", "2:29", "--devices", "1:none", "--driver", "2:die"]
    (first, second), command = options.parse([*arguments, "--", "ls", "--", "--api"])
    assert (first.api, list(first.devices), first.rules) == (30, ["nnapi-reference"], [])
    assert (second.api, [rule.action for rule in second.rules]) == (29, ["die"])
    assert command == ["ls", "--", "--api"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("true", "give a command after --"),
        ("--phone 2 -- true", "unknown option --phone"),
        ("--phones -1 -- true", "from 0 to 64"),
        ("--api 26 -- true", "27 to 33"),
        ("--model 2:x -- true", "there is no phone 2"),
        ("--boards 65 -- true", "--boards must be from 0 to 64"),
        ("--model board1:x -- true", "there is no board 1"),
        ("--devices a/b -- true", "letters, digits"),
        ("--devices a=tpu -- true", 'unknown type "tpu"'),
        ("--driver crsh -- true", 'did you mean "crash"'),
        ("--driver crash,seconds=1 -- true", 'unknown key for crash "seconds"'),
        ("--driver crash,op=CONV2D -- true", 'did you mean "CONV_2D"'),
        ("--driver crash,device=x -- true", 'unknown device "x"'),
        ("--driver crash,count=-1 -- true", "not a whole number"),
        ("--driver fault -- true", "needs name="),
        ("--driver fault,name=rescale-skipped,op=TILE -- true", "does not affect TILE"),
        ("--driver fault,name=x -- true", 'unknown fault "x"'),
        ("--driver unwritten,phase=compile -- true", "only when a model executes"),
    ],
)
def test_bad_options(arguments, message, capsys):
    with pytest.raises(SystemExit) as ending:
        options.parse(arguments.split())
    assert ending.value.code == 125
    assert message in capsys.readouterr().err


def test_only_matching_calls_are_counted(tmp_path):
    RuleBook(tmp_path).add([parse_rule("crash,op=ADD,skip=1,count=2")])
    others = [
        ("npu", "compile", ["ADD"]),
        ("npu", "execute", ["TILE"]),
        ("nnapi-reference", "execute", ["ADD"]),
    ]
    calls = [*others, *[("npu", "execute", ["ADD"])] * 4]
    assert [len(RuleBook(tmp_path).fire(*call)) for call in calls] == [0, 0, 0, 0, 1, 1, 0]


def test_the_cache_is_keyed_by_content_and_keeps_no_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    source = tmp_path / "source"

    def made():
        return cached("thing", [source], lambda folder: shutil.copy(source, folder))

    source.write_text("one")
    with pytest.raises(ZeroDivisionError):
        cached("thing", [source], lambda _: 1 / 0)
    first = made()
    assert cached("thing", [source], pytest.fail) == first
    source.write_text("two")
    assert [(folder / "source").read_text() for folder in (first, made())] == ["one", "two"]


def is_allowed(program, arch, number, argument):
    """Evaluates a filter, since this machine cannot make calls under every ABI."""
    data, steps = struct.pack("<IIQQ", number, arch, 0, argument), struct.iter_unpack("=HBBI", program)
    word = skip = 0
    for code, if_true, if_false, operand in steps:
        if skip:
            skip -= 1
        elif code == 0x06:
            return operand == 0x7FFF0000
        elif code == 0x15:
            skip = if_true if word == operand else if_false
        else:
            word = struct.unpack_from("<I", data, operand)[0] if code == 0x20 else word & operand
    raise AssertionError("the filter ran off its end")


@pytest.mark.parametrize(
    ("machine", "arch", "base", "socket"),
    [
        ("x86_64", 0xC000003E, 0, 41),
        ("x86_64", 0xC000003E, 0x40000000, 41),
        ("x86_64", 0x40000003, 0, 359),
        ("aarch64", 0xC00000B7, 0, 198),
        ("aarch64", 0x40000028, 0, 281),
    ],
)
def test_vsock_is_refused_under_every_abi(machine, arch, base, socket):
    program, inet, vsock, io_uring_setup = vsock_filter(machine), 2, 40, 425
    assert is_allowed(program, arch, base + socket, inet)
    assert is_allowed(program, arch, base + 3, vsock)
    assert not is_allowed(program, arch, base + socket, vsock)
    assert not is_allowed(program, arch, base + socket, 1 << 32 | vsock)
    assert not is_allowed(program, arch, base + io_uring_setup, 0)
    assert not is_allowed(program, 0x12345678, base + socket, inet)


def test_socketcall_cannot_make_a_socket():
    assert not is_allowed(vsock_filter("x86_64"), 0x40000003, 102, 1)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize("api", [27, 28, 29, 30, 33])
def test_the_c_sources_have_no_warnings(api, tmp_path):
    sources = sorted((PACKAGE / "native").glob("*.c"))
    command = ["cc", *build.FLAGS, "-O0", "-Werror", f"-DLAB_API={api}", "-S", *sources]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
