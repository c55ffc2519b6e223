"""The manual's examples run, and its links and flags exist. docs/contributing.md has the convention."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from harness import api, bundled
from harness.backends.registry import create_backend
from harness.devices.config import load_config
from harness.dsl import load_spec
from tests.support import manual
from tests.support.cli import ROOT
from tests.support.lab import lab_command, lab_environment, needs_lab

each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)

# The examples are about the commands, so two small specs stand in for the suite, which has tests of its own.
SPECS = {
    "add.mod.py": """
a, b = (Input(name, ("TENSOR_FLOAT32", [1, 2])) for name in "ab")
y = Output("y", ("TENSOR_FLOAT32", [1, 2]))
Model().Operation("ADD", a, b, 0).To(y)
quant8 = DataTypeConverter().Identify({x: ("TENSOR_QUANT8_ASYMM", 0.5, 10) for x in (a, b, y)})
Example({a: [1, 2], b: [3, 5], y: [4, 7]}).AddVariations(quant8)
""",
    "average_pool_2d.mod.py": """
x, y = Input("x", ("TENSOR_FLOAT32", [1, 1, 3, 1])), Output("y", ("TENSOR_FLOAT32", [1, 1, 3, 1]))
layout = BoolScalar("layout", False)
Model().Operation("AVERAGE_POOL_2D", x, 0, 1, 0, 0, 1, 1, 2, 1, 0, layout).To(y)
Example({x: [1, 3, 7], y: [2, 5, 7]}, name="explicit").AddNchw(x, y, layout)
""",
}
# The same plug-ins whatever is installed.
PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTEST_PLUGINS": "harness.pytest_plugin,xdist.plugin"}
HARNESS = """#!{python}
import pathlib, sys
from harness import bundled
bundled.SPECS = pathlib.Path({specs!r})
from harness.cli import main
sys.exit(main())
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where a page's reader stands: it has `specs/` and `scripts/`, and `harness` is on the PATH."""
    work, command = tmp_path / "work", tmp_path / "bin" / "harness"
    (work / "specs").mkdir(parents=True)
    (work / "scripts").symlink_to(ROOT / "scripts")
    for name, text in SPECS.items():
        (work / "specs" / name).write_text(text)
    command.parent.mkdir()
    command.write_text(HARNESS.format(python=sys.executable, specs=str(work / "specs")))
    command.chmod(0o755)
    monkeypatch.setattr(bundled, "SPECS", work / "specs")
    monkeypatch.chdir(work)
    return work


def wants_a_phone(script):
    names = [name for name, entry in load_config().entries.items() if "adb" in entry.options]
    pattern = rf"--device[ =]\S*\b({'|'.join(map(re.escape, names))})\b|harness (doctor|devices)|\badb "
    return re.search(pattern, script) and "scripts/lab" not in script


def run_shell(script, folder, place, failures="", lab=""):
    codes = folder.parent / "codes"
    codes.write_text("")
    command = ["bash", "-o", "pipefail", "-c", f"trap 'echo $? >>\"{codes}\"' ERR\n{script}\ntrue"]
    environment = lab_environment(**PYTEST)
    environment["PATH"] = f"{folder.parent / 'bin'}:{environment['PATH']}"
    done = subprocess.run(
        lab_command(command, *lab.split()) if lab or wants_a_phone(script) else command,
        env=environment,
        input="",
        capture_output=True,
        text=True,
        timeout=600,
    )
    output = f"{place}:\n{done.stdout}{done.stderr}"
    assert (done.returncode, codes.read_text().split()) == (0, failures.split()), output
    assert "Traceback" not in output, output


def check_spec(block, folder):
    path = folder.parent / "example.mod.py"
    path.write_text(block.text)
    cases = load_spec(path)
    assert cases, block.place
    with api.open_device("reference") as device:
        for case in cases:
            assert device.check(case).status is api.Status.PASS, block.place


def check_devices(block, folder):
    path = folder.parent / "example.yaml"
    path.write_text(block.text)
    for entry in load_config(path).entries.values():
        create_backend(entry)


def follow(block, folder, names):
    if (module := block.directions.get("needs")) and not find_spec(module):
        pytest.skip(f"the rest needs {module}")
    if script := block.directions.get("before"):
        run_shell(script, folder, block.place)
    manual.write_file(block, folder)
    if block.language == "sh":
        run_shell(
            block.text, folder, block.place, block.directions.get("exit", ""), block.directions.get("lab", "")
        )
    elif block.is_spec:
        check_spec(block, folder)
    elif block.is_program:
        exec(compile(block.text, block.place, "exec"), names)
    elif block.language == "yaml" and re.search(r"^devices:", block.text, re.MULTILINE):
        check_devices(block, folder)


def to_run(page):
    return [block for block in manual.blocks(page) if "skip" not in block.directions]


@needs_lab
@pytest.mark.parametrize("page", [*filter(to_run, manual.PAGES)], ids=lambda page: page.name)
def test_a_reader_can_follow_the_page(page, folder):
    names = {}
    for block in to_run(page):
        follow(block, folder, names)


@each_page
def test_blocks_that_cannot_run_here_still_parse(page):
    for block in manual.blocks(page):
        if block.language == "python":
            compile(block.text, block.place, "exec")
        for arguments in manual.harness_commands(block.text) if block.language == "sh" else ():
            assert "--help" in arguments or manual.parse(arguments).command == arguments[0], block.place


@each_page
def test_commands_in_the_text_exist_with_their_flags(page, capsys):
    for command, rest in re.findall(r"`harness ([a-z]+)\b([^`]*)`", manual.prose(page)):
        assert manual.flags_in(rest) <= manual.flags_in(manual.help_text(capsys, command)), command + rest


def test_the_page_of_commands_has_every_command_and_flag(capsys):
    page = (ROOT / "docs" / "commands.md").read_text()
    commands = re.findall(r"^    (\w+) ", manual.help_text(capsys), re.MULTILINE)
    assert "run" in commands
    for command in commands:
        assert f"`harness {command}" in page
        usage = manual.help_text(capsys, command).partition("\n\n")[0]
        assert manual.flags_in(usage) - manual.flags_in(page) == {"-h"}, command


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", manual.prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", manual.prose(target), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme, *pages = manual.PAGES
    assert [page.name for page in pages if f"](docs/{page.name}" not in readme.read_text()] == []


def test_ci_calls_the_readmes_test_command():
    command = re.search(r"^(scripts/dev pytest.*?) +#", manual.PAGES[0].read_text(), re.MULTILINE)[1]
    assert f"\n{command}\n" in (ROOT / ".ci" / "run").read_text()
