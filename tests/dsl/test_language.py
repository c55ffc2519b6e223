import pytest

from harness.ir import Case, DataType, Graph, Lifetime, Operand, Operation, TensorType

RELU = """
x = Input("x", ("TENSOR_FLOAT32", [2]))
y = Output("y", ("TENSOR_FLOAT32", [2]))
model = Model().Operation("RELU", x).To(y)
values = {x: [-1, 2], y: [0, 2]}
"""
BRANCHES = """
T = ("TENSOR_FLOAT32", [1])
def branch(operation):
    a, out = Input("a", T), Output("out", T)
    return Model().Operation(operation, a, [0.5], 0).To(out)
x, y = Input("x", T), Output("y", T)
flag = Input("flag", ("TENSOR_BOOL8", [1]))
"""


def operands(case, graph=0):
    return {operand.name: operand for operand in case.graphs[graph].operands}


def test_a_whole_case(load):
    (case,) = load("""
        a = Input("a", "TENSOR_QUANT8_ASYMM", "{1, 2}, 0.5f, 3")
        b = Parameter("b", ("TENSOR_QUANT8_ASYMM", [2], 0.25, 1), [7, 255])
        out = Output("out", "TENSOR_QUANT8_ASYMM", "{1, 2}, 2.0")
        Model().Operation("ADD", a, b, 1).To(out)
        Example(({a: [1, 2]}, {out: [0, 32]})).DisableLifeTimeVariation()
    """)
    uint8 = DataType.TENSOR_QUANT8_ASYMM
    expected = (
        Operand("a", TensorType(uint8, (1, 2), 0.5, 3), Lifetime.INPUT, b"\x01\x02"),
        Operand("b", TensorType(uint8, (2,), 0.25, 1), Lifetime.CONSTANT, b"\x07\xff"),
        Operand("param", TensorType(DataType.INT32), Lifetime.CONSTANT, b"\x01\0\0\0"),
        Operand("out", TensorType(uint8, (1, 2), 2.0), Lifetime.OUTPUT, b"\x00\x20"),
    )
    assert case == Case("t", (Graph(expected, (Operation("ADD", (0, 1, 2), (3,)),), (0,), (3,)),))


@pytest.mark.parametrize(
    ("written", "declared", "lifetime", "values"),
    [
        ("True", "BOOL", "constant", True),
        ("-3", "INT32", "constant", -3),
        ("np.int64(4)", "INT32", "constant", 4),
        ("1.5", "FLOAT32", "constant", 1.5),
        ("[1, 2]", "TENSOR_INT32[2]", "constant", [1, 2]),
        ("(1.0, 2.5)", "TENSOR_FLOAT32[2]", "constant", [1.0, 2.5]),
        ("[]", "TENSOR_INT32[0]", "constant", []),
        ("BoolScalar('p', 0)", "BOOL", "constant", False),
        ("Int32Scalar('p', 2.0)", "INT32", "constant", 2),
        ("Float16Scalar('p', 0.1)", "FLOAT16", "constant", 0.0999755859375),
        ("Float32Scalar('p', float('-inf'))", "FLOAT32", "constant", float("-inf")),
        ("Int32Vector('p', range(3))", "TENSOR_INT32[3]", "constant", [0, 1, 2]),
        ("Float32Vector('p', [1, 2])", "TENSOR_FLOAT32[2]", "constant", [1.0, 2.0]),
        ("Parameter('p', 'UINT32', '', 4294967295)", "UINT32", "constant", 4294967295),
        ("Parameter('p', 'INT32', '{}', [-2147483648])", "INT32", "constant", -2147483648),
        (
            "Parameter('p', ('TENSOR_INT32', [2, 1]), [[1], [2]])",
            "TENSOR_INT32[2, 1]",
            "constant",
            [[1], [2]],
        ),
        ("Parameter('p', ['TENSOR_INT32', [0]], value=None)", "TENSOR_INT32[0]", "omitted", []),
        ("Parameter('p', 'TENSOR_INT32', '{3}', [])", "TENSOR_INT32[3]", "constant", []),
    ],
)
def test_constants(load, written, declared, lifetime, values):
    spec = "import numpy as np" + RELU.replace('"RELU", x', f'"RELU", x, {written}') + "Example(values)"
    operand = load(spec)[0].graphs[0].operands[1]
    assert (str(operand.type), operand.lifetime, operand.array().tolist()) == (declared, lifetime, values)


def test_per_channel_ignored_absent_and_zero_sized_operands(load):
    case = load("""
        scales = SymmPerChannelQuantParams(channelDim=1, scales=[0.5, 0.25])
        w = Input("w", "TENSOR_QUANT8_SYMM_PER_CHANNEL", "{1, 2}", extraParams=scales)
        absent = Input("absent", ("TENSOR_FLOAT32", [4]))
        scratch = IgnoredOutput("scratch", ("TENSOR_FLOAT32", [3]))
        empty = Output("empty", ("TENSOR_FLOAT32", [0, 2]))
        Model().Operation("RNN", w, absent).To([scratch, empty])
        Example({w: [-128, 127], absent: [], empty: []})
    """)[0]
    found = operands(case)
    assert (found["w"].type.channel_axis, found["w"].type.channel_scales) == (1, (0.5, 0.25))
    assert [(x.data, x.ignored) for x in found.values()][1:] == [(None, False), (None, True), (None, False)]


def test_shared_memory_applies_to_constants_declared_while_it_is_on(load):
    case = load("""
        before = Int32Scalar("before", 1)
        Configuration.use_shm_for_weights = True
        x, y = Input("x", ("TENSOR_INT32", [1])), Output("y", ("TENSOR_INT32", [1]))
        Model().Operation("ADD", x, [1], before).To(y)
        Example({x: 1, y: 2})
    """)[0]
    assert [x.lifetime for x in case.graphs[0].operands] == ["input", "shared_constant", "constant", "output"]


def test_operations_run_in_dependency_order_and_operand_names_are_unique(load):
    (case,) = load("""
        x, t, y = (kind("v", ("TENSOR_FLOAT32", [1])) for kind in (Input, Internal, Output))
        Model().Operation("FLOOR", t).To(y).Operation("ABS", x).To(t)
        Example({x: [-1.5], y: [1]})
    """)
    assert case.graphs[0].operations == (Operation("ABS", (2,), (0,)), Operation("FLOOR", (0,), (1,)))
    assert list(operands(case)) == ["v", "v_2", "v_3"]


def test_names_join_their_parts_and_number_repeats_as_cts_does(load):
    cases = load(
        RELU
        + "other = Model().Operation('ABS', x).To(y)\n"
        + "for m in (model, other, model): Example(values, model=m).DisableLifeTimeVariation()\n"
        + "Model('m').Operation('NEG', x).To(y)\n"
        + "Example(values, values, name='e').AddRelaxed(defaultName='plain').DisableLifeTimeVariation()",
        "my.v2.mod.py",
    )
    assert [(case.name, case.graphs[0].operations[0].type) for case in cases] == [
        ("my", "RELU"),
        ("my_2", "RELU"),
        ("my_3", "ABS"),
        ("my_m_e_plain", "NEG"),
        ("my_m_e_relaxed", "NEG"),
        ("my_m_e_plain_2", "NEG"),
        ("my_m_e_relaxed_2", "NEG"),
    ]


@pytest.mark.parametrize(
    ("folder", "statement", "versions"),
    [
        ("V1_2", "", ["V1_2", "V1_2", None]),
        ("V1_0/AIDL_V3/more", "", ["AIDL_V3", "AIDL_V3", None]),
        ("V1_3_cts_only", "", [None, None, None]),
        ("V1_2", "model.IntroducedIn('V1_0')", ["V1_0", "V1_0", None]),
        ("V1_2", "Example.SetVersion('V1_3', 't_float16', 't_relaxed')", ["V1_2", "V1_3", None]),
        ("V1_2", "model.RelaxedExecution(True)", [None, None, None]),
    ],
)
def test_versions(load, folder, statement, versions):
    spec = (
        f"{RELU}Example(values).AddVariations('float16', 'relaxed').DisableLifeTimeVariation()\n{statement}"
    )
    assert [case.version for case in load(spec, f"{folder}/t.mod.py")] == versions


def test_a_case_that_is_invalid_on_purpose_loads(load):
    (case,) = load("""
        x = Input("x", ("TENSOR_QUANT8_ASYMM", [3], 0.0, 999))
        y = Output("y", ("TENSOR_FLOAT32", [1]))
        Model().Operation("RELU", x).To(y)
        Example({x: [1, 2], y: [0]}).ExpectFailure().DisableLifeTimeVariation()
    """)
    assert case.expect_failure
    assert (operands(case)["x"].type.zero_point, operands(case)["x"].data) == (999, b"\x01\x02")


def test_a_multinomial_example_has_no_implicit_variations(load):
    (case,) = load(RELU + "Example(values).WithMultinomialDistributionTolerance(0.025)")
    assert case.multinomial_tolerance == 0.025


def test_subgraphs_are_numbered_and_converted(load):
    plain, half, chosen = load(
        BRANCHES
        + """
then, otherwise = SubgraphReference("then", branch("ADD")), branch("SUB")
Model().Operation("IF", flag, then, otherwise, x).To(y)
first = DataTypeConverter(name="then").Identify({then: DataTypeConverter("quant8", scale=0.25, zeroPoint=1)})
Example({flag: [True], x: [1], y: [1.5]}).AddVariations("float16", first).DisableLifeTimeVariation()
"""
    )
    assert [graph.operations[0].type for graph in plain.graphs] == ["IF", "ADD", "SUB"]
    assert [x.graph for x in plain.graphs[0].operands] == [None, 1, 2, None, None]
    assert operands(plain, 1)["a"].data is None
    assert [operands(half, n)["param"].data for n in (1, 2)] == [b"\x00\x38", b"\x00\x38"]
    assert [operands(chosen, n)["param"].array().tolist() for n in (1, 2)] == [[3], [0.5]]


def test_a_subgraph_used_twice_at_each_level_stays_one_graph(load):
    cases = load(
        BRANCHES
        + """
model = branch("ADD")
for _ in range(32):
    model = Model().Operation("IF", flag, model, model, x).To(y)
Example({flag: [True], x: [1], y: [1.5]}).AddVariations("float16")
"""
    )
    assert [len(case.graphs) for case in cases] == [33] * 4


def test_identifying_fixes_the_order_of_inputs(load):
    case = load(
        BRANCHES + "Model().IdentifyInputs(flag, x).IdentifyOutputs(y).Operation('ABS', x).To(y)\n"
        "Example({flag: [0], x: [-1], y: [1]})"
    )[0]
    assert [case.graphs[0].operands[i].name for i in case.graphs[0].inputs] == ["flag", "x"]


def test_copied_dicts_keep_their_keys_and_values_are_read_at_the_call(load):
    cases = load(
        "import copy" + RELU + "for n in (5, 6):\n"
        "    values = copy.deepcopy(values) if n == 5 else values\n"
        "    values[x][1] = values[y][1] = n\n"
        "    Example(values).DisableLifeTimeVariation()"
    )
    assert [operands(case)["x"].array().tolist() for case in cases] == [[-1, 5], [-1, 6]]


def test_the_languages_classes_work_with_isinstance(load):
    spec = (
        RELU + "Example(values, name=str([isinstance(Int32Scalar('n', 1), k) for k in (Parameter, Input)]))"
    )
    assert load(spec)[0].name == "t_[True, False]"


def test_one_spec_leaves_nothing_to_the_next(load, refusal):
    plain = RELU + "Example(values)"
    first = load(plain)
    load(
        plain
        + "\nConfiguration.use_shm_for_weights = True\nExample.SetVersion('V1_0', 't')\nInput = leak = 1"
    )
    assert load(plain) == first
    assert refusal("leak") == ":1: NameError: name 'leak' is not defined"
    assert refusal("Example({})") == ":1: an example needs a model: build one with Model() first"
