import signal
from pathlib import Path

import pytest

from harness import limits
from harness.dsl import SpecAborted, expand, load_spec
from harness.errors import InputError

# Four lines, so that what a test adds begins on line 5.
MODEL = """x = Input("x", ("TENSOR_FLOAT32", [1, 3]))
y = Output("y", ("TENSOR_FLOAT32", [1, 3]))
model = Model().Operation("RELU", x).To(y)
values = {x: [1, 2, 70000], y: [1, 2, 70000]}
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nif x\n", ":6: syntax error: expected ':'"),
        ("return", ":5: syntax error: 'return' outside function"),
        ("def f():\n    return 1 // 0\nf()", ":6: ZeroDivisionError: "),
        ("import json\njson.loads('{')", ":6: JSONDecodeError: Expecting property name"),
        ("eval('1 +')", ":5: SyntaxError: invalid syntax"),
        ("assert not values", ":5: AssertionError"),
        ("raise ValueError('two\\nlines')", ":5: ValueError: two lines"),
        ("Exampel(values)", ":5: NameError: name 'Exampel' is not defined; did you mean \"Example\"?"),
        (
            "Example(values).AddVariation()",
            "has no attribute 'AddVariation'; did you mean \"AddVariations\"?",
        ),
        ("Configuration.use_shm = True", ":5: AttributeError: "),
        ("import sys\nsys.exit(0)", ":6: it called sys.exit(0); a spec must run to its end"),
        ("raise MemoryError", ":5: it ran out of memory"),
        ("def f():\n    f()\nf()", ":6: it recursed or nested too deeply"),
        ("", ": it has no Example, so it gives no cases"),
        # Declarations
        ("model.Operation('CONV2D', x)", ':5: unknown operation "CONV2D"; did you mean "CONV_2D"?'),
        ("Input('a', ('TENSOR_FLOAT', [1]))", ':5: unknown type "TENSOR_FLOAT"; did you mean "TENSOR_FLOAT'),
        ("Input('a', 'TENSOR_FLOAT32', '{1, 2')", ':5: malformed shape "{1, 2"; after a type\'s name, write'),
        ("Input('a', 'TENSOR_FLOAT32', '{1, x}')", ':5: malformed shape "{1, x}"'),
        ("Input('a', 'TENSOR_QUANT8_ASYMM', '{1}, 0.5, 1.5')", ":5: malformed shape"),
        ("Input('a', 'TENSOR_FLOAT32', [1])", ":5: malformed shape [1]"),
        ("Input('a', ('TENSOR_FLOAT32', '{1}'))", ':5: a shape is a list such as [1, 2], not "{1}"'),
        ("Input('a', ('TENSOR_FLOAT32', [1.5]))", ":5: an extent must be an integer, not 1.5"),
        ("Input('a', ('TENSOR_FLOAT32', [-1]))", ':5: operand "a" has shape [-1]; no extent can be negative'),
        ("Input('a', ('TENSOR_FLOAT32', [1] * 33))", ':5: operand "a" has rank 33; the limit is 32'),
        ("IgnoredOutput('a', ('TENSOR_FLOAT32', [2**40]))", "over the limit of 256 MiB for one tensor"),
        ("Parameter('p', 'TENSOR_INT32', '{1}')", ':5: parameter "p" has no values'),
        ("Int32Vector('p', 3)", ":5: Int32Vector takes a list, not 3"),
        ("model.Operation('ADD', x, [1, 2.5])", ":5: [1, 2.5] cannot be an operation's input"),
        ("Model().To(y)", ":5: To() gives the outputs of an operation"),
        ("model.To('y')", ':5: To() takes operands, not "y"'),
        ("model.IdentifyInputs(y)", ":5: the model's inputs are [x] in order of first use, not [y]"),
        ("model.IntroducedIn('1.2')", ':5: a version is written like "V1_2" or "AIDL_V3", not "1.2"'),
        # Examples
        (
            "Example({x: [1, 2], y: [1, 2, 3]})",
            ':5: input "x" has shape [1, 3] (3 values), but the example gives 2',
        ),
        (
            "Example({x: [1, 2, 3], y: [0] * 4})",
            ':5: output "y" has shape [1, 3] (3 values), but the example gives 4',
        ),
        (
            "p = Int32Scalar('p', [1, 2])\nModel().Operation('ABS', x, p).To(y)\nExample(values)",
            ':5: parameter "p" has shape [] (1 value), but the spec gives 2',
        ),
        (
            "Example({x: [[1], [2], [3]]})",
            ':5: input "x" has shape [1, 3], but its values are nested as [3, 1]',
        ),
        ("Example({x: [[1], 2]})", ':5: the values of input "x" are nested unevenly'),
        ("Example({x: [1, '2', 3]})", ':5: the values of input "x" must be numbers, not "2"'),
        ("Example({x: [1, None, 3]})", ':5: the values of input "x" must be numbers, not None'),
        ("Example({x: [1, 2, 3]})", ':5: the example gives no values for output "y"'),
        ("Example({x: [1, 2, 3], y: []})", ':5: case "t": output "y" has no expected value'),
        ("Example({'x': [1]})", ':5: an example\'s keys are operands, not "x"'),
        ("Example([1, 2, 3])", ":5: an example's values are a dict, or a pair of dicts, not [1, 2, 3]"),
        ("Example()", ":5: an example needs values"),
        # Graphs
        (
            "t = Internal('t', 'INT32', '{}')\nModel().Operation('ABS', x, t).To(y)\nExample(values)",
            ':7: case "t": ABS reads "t" before anything writes it',
        ),
        (
            "m = Model().Operation('ABS', x).To(y).Operation('NEG', y).To(x)\nExample(values)",
            ":5: operations form a cycle: ABS -> NEG -> ABS",
        ),
        ("model.Operation('IF', model)\nExample(values)", ":5: subgraphs form a cycle, or nest deeper"),
        (
            "for _ in range(33):\n    model = Model().Operation('IF', model, x).To(y)\nExample(values)",
            ":6: subgraphs form a cycle, or nest deeper than the limit of 32",
        ),
        (
            "a = Input('a', ('TENSOR_QUANT8_ASYMM', [1]))\nModel().Operation('ABS', a).To(y)\n"
            "Example({a: [1], y: [1, 2, 3]})",
            ':5: case "t": operand "a" is TENSOR_QUANT8_ASYMM, so its scale must be above 0, not 0',
        ),
        # Variations
        (
            "Example(values).AddVariations('flaot16')",
            ':5: unknown variation "flaot16"; did you mean "float16"?',
        ),
        ("Example(values).AddVariations('quant8')", ':5: variation "quant8": it needs a quantisation'),
        ("Example(values).AddVariations(DataTypeConverter())", "DataTypeConverter needs a target type"),
        (
            "v = ActivationConverter().Identify([Int32Scalar('act', 0)])\nExample(values).AddVariations(v)",
            ':5: variation "relu": it names operand "act", which is not in the model',
        ),
        (
            "e = Example(values)\ne.AddVariations('float16')",
            ':6: variation "float16": input "x" is TENSOR_FLOAT16, which holds numbers up to ±65504, '
            "but value 2 is 70000.0",
        ),
        ("Example(values).AddNchw(x)", ':5: variation "nchw": input "x" is not a 4-D tensor'),
        ("Example(values).AddRelu(x)", ':5: variation "relu": input "x" is neither an output nor'),
        ("Example(values).AddInput(x)", 'input "x" is not a parameter with a value'),
        ("Example(values).AddAxis(2, x, y)", ":5: a 2-D tensor has no axis 2"),
        ("Example(values).AddDims(3, x, y)", ":5: the tensors are 2-D, so AddDims() takes ranks from 1 to 2"),
        ("AxisConverter(0, -1, 2, drop=[1])", ":5: axis -1 is the target, so it cannot be dropped"),
        ("DataTypeConverter().Identify([x])", ":5: Identify() takes a dict from operands to types here"),
        (
            "scales = SymmPerChannelQuantParams(1, [1, 2])\n"
            "v = DataTypeConverter().Identify({x: ('TENSOR_QUANT8_SYMM_PER_CHANNEL', 0, 0, scales)})\n"
            "Example(values).AddVariations(v)",
            ':6: variation "channelQuant8": input "x" has shape [1, 3], but 2 scales are given for axis 1',
        ),
        ("Example(values).AddVariations(includeDefault=False)", ":5: the example gives no cases"),
        (
            "e = Example(values)\nfor _ in range(200):\n    e.AddRelaxed()",
            ":5: its variations multiply to more than the limit of 100,000 cases for one spec",
        ),
    ],
)
def test_a_mistake_names_its_line_and_cause(refusal, text, message):
    found = refusal(MODEL + text)
    assert (
        found.startswith(message)
        if message.startswith(":")
        else found.startswith(":5: ") and message in found
    )


@pytest.mark.parametrize(
    ("kind", "value", "holds"),
    [
        ("TENSOR_QUANT8_ASYMM", "256", "integers from 0 to 255"),
        ("TENSOR_QUANT8_ASYMM", "-1", "integers from 0 to 255"),
        ("TENSOR_QUANT8_ASYMM_SIGNED", "128", "integers from -128 to 127"),
        ("TENSOR_QUANT16_SYMM", "0.5", "integers from -32768 to 32767"),
        ("TENSOR_INT32", "2147483648", "integers from -2147483648 to 2147483647"),
        ("TENSOR_INT32", "nan", "integers from -2147483648 to 2147483647"),
        ("TENSOR_INT32", "inf", "integers from -2147483648 to 2147483647"),
        ("TENSOR_BOOL8", "2", "0 or 1"),
        ("TENSOR_FLOAT16", "65520", "numbers up to ±65504"),
        ("TENSOR_FLOAT32", "1e+39", "numbers up to ±3.40282e+38"),
    ],
)
def test_a_value_must_fit_its_type(refusal, kind, value, holds):
    found = refusal(f"from math import inf, nan\nParameter('p', ('{kind}', [2]), [1, {value}])")
    assert found == f':2: parameter "p" is {kind}, which holds {holds}, but value 1 is {value}'


def test_integers_beyond_64_bits(refusal):
    assert refusal("Int32Scalar('p', 2**70)").endswith("but value 0 is 1.1805916207174113e+21")
    assert (
        refusal("Int32Scalar('p', 10**400)") == ':1: parameter "p" has a value that is too large for any type'
    )


def test_the_case_limit_counts_every_example(refusal, monkeypatch):
    monkeypatch.setattr(limits, "CASES_PER_SPEC", 9)
    assert refusal(MODEL + "Example(values, values)\nExample(values)").startswith(
        ":6: its variations multiply"
    )


def test_files_that_cannot_be_read(refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"^none\.mod\.py: cannot read it: No such file"):
        load_spec(Path("none.mod.py"))
    with Path("big.mod.py").open("wb") as sparse:
        sparse.truncate(limits.SPEC_BYTES + 1)
    with pytest.raises(InputError, match=r"^big\.mod\.py: it is over the limit of 64 MiB$"):
        load_spec(Path("big.mod.py"))


def abort(*_):
    raise SpecAborted("it did not finish within 30 s")


@pytest.mark.parametrize(
    ("loop", "lines"),
    [
        ("while True: pass", {6}),
        ("for n in itertools.count():\n    if n < 0:\n        n = 0", {6, 7, 8}),
        ("while True:\n    try:\n        1 // 0\n    except Exception:\n        pass", {6, 7, 8, 9, 10}),
    ],
)
def test_an_endless_loop_is_stopped_on_one_of_its_lines(refusal, loop, lines):
    previous = signal.signal(signal.SIGVTALRM, abort)
    try:
        start = "import itertools, signal; signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)\n"
        _, line, message = refusal(MODEL + start + loop).split(":")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert int(line) in lines
    assert message == " it did not finish within 30 s"


def test_an_abort_during_expansion_names_the_example(refusal, monkeypatch):
    monkeypatch.setattr(expand, "check_case", abort)
    assert refusal(MODEL + "\nExample(values)\n") == ":6: it did not finish within 30 s"


def test_an_interrupt_is_not_the_specs_fault(load):
    with pytest.raises(KeyboardInterrupt):
        load("raise KeyboardInterrupt")
