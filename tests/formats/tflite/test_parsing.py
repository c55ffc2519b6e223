"""How constants are stored, and what is said of a file that is wrong."""

import dataclasses
import struct
import tracemalloc

import numpy as np
import pytest
from flatbuffers import flexbuffers

from harness import limits
from harness.errors import InputError
from harness.formats.tflite.flatbuffer import _Packer, schema
from harness.formats.tflite.model import CUSTOM, FlatModel
from harness.formats.tflite.parser import parse
from harness.formats.tflite.reader import read_network
from harness.formats.tflite.sparsity import Dimension, Sparsity, densified
from harness.ir.signature import F32, I8, I32, PER_CHANNEL
from tests.support.graphs import typed
from tests.support.tflite_files import File, on_reference


def chain():
    """t0 -> ADD with the constant t1 -> t2 -> NEG -> t3 -> ABS -> t4"""
    f = File()
    x = f.op("ADD", [f.input(F32, (2,)), f.constant(F32, [1, 2])], None, "AddOptions")
    f.op("ABS", [f.op("NEG", [x])])
    return f


def refusal(content):
    with pytest.raises(InputError) as caught:
        read_network(content)
    return str(caught.value)


def rewired(position, **changes):
    def edit(graph):
        graph.nodes[position] = dataclasses.replace(graph.nodes[position], **changes)

    return edit


def retyped(index, *declared, **more):
    return lambda graph: setattr(graph.slots[index], "type", typed(*declared, **more))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (rewired(1, inputs=(4,)), 'form a cycle: operator 1 (NEG) reads tensor 4 ("t4")'),
        (rewired(1, inputs=(3,)), "form a cycle: operator 1 (NEG) writes tensor 3"),
        (lambda graph: graph.nodes.reverse(), "out of order: operator 0 (ABS) reads tensor 3"),
        (lambda graph: graph.nodes.pop(0), "is written by no operator"),
        (lambda graph: graph.nodes.pop(), 'no operator writes its output, tensor 4 ("t4")'),
        (lambda graph: graph.nodes.clear(), "it has no operators"),
        (lambda graph: graph.inputs.append(0), "twice among its inputs"),
        (lambda graph: graph.outputs.append(-1), "has tensor -1 among its outputs"),
        (rewired(2, outputs=(2,)), "which operator 0 (ADD) has written"),
        (rewired(2, outputs=(1,)), "which is a constant"),
        (rewired(1, inputs=(99,)), "operator 1 has tensor 99 among its inputs, which is out of range"),
        (rewired(0, inputs=(0,)), "operator 0 (ADD) lacks its input 1"),
        (rewired(1, operator="MAX_POOL_2D"), "operator 1 (MAX_POOL_2D) has a stride of 0"),
        (retyped(1, F32, (3,)), 'tensor 1 ("t1") is FLOAT32[3] and needs 12 bytes, but its buffer has 8'),
        (retyped(0, F32, (1 << 30, 1 << 30)), "over the limit of 256 MiB for one tensor"),
        (retyped(0, F32, (-7,)), "no extent can be negative"),
        (retyped(0, F32, (1,) * 40), "has rank 40"),
        (retyped(0, I8, (2,), np.nan), "has a scale of nan"),
        (retyped(0, I8, (2,), 0.5, 200), "has the zero point 200"),
        (retyped(0, PER_CHANNEL, (2,), axis=0, scales=(1, 2, 3)), "has 3 scales for axis 0"),
    ],
)
def test_a_wrong_graph_is_refused_with_its_cause(edit, message):
    f = chain()
    edit(f.graph)
    assert message in refusal(f.content)


def test_every_truncation_is_refused():
    content = chain().content
    for size in range(len(content)):
        assert "truncated" in refusal(content[:size])


def test_other_files_are_told_apart(monkeypatch):
    assert "not a TFLite model" in refusal(b"PK\3\4 an archive")
    assert "git lfs pull" in refusal(b"version https://git-lfs.example/spec/v1\n")
    monkeypatch.setattr(limits, "MODEL_BYTES", 100)
    assert "over the limit" in refusal(chain().content)


def test_an_absurd_count_is_refused():
    content = bytearray(chain().content)
    table = schema().Model.GetRootAs(content, 0).Subgraphs(0)._tab
    struct.pack_into("<I", content, table.Vector(table.Offset(4)) - 4, 4_000_000_000)
    assert "it lists 4,000,000,000 Tensors" in refusal(bytes(content))


@pytest.mark.parametrize("operator", ["FILL", "BROADCAST_TO", "TILE", "RANGE"])
def test_a_huge_constant_is_refused_before_it_is_made(operator):
    f = File()
    one, huge = f.constant(I32, [1]), [2_000_000_000]
    operands = {"FILL": [huge, one], "RANGE": [one, huge, one]}.get(operator, [one, huge])
    f.op("ADD", [f.input(I32, (1,)), f.op(operator, operands, f.tensor(I32, (1,)))], f.tensor(I32, (1,)))
    content = f.content
    tracemalloc.start()
    try:
        assert "absurd for a file of its size" in refusal(content)
        assert tracemalloc.get_traced_memory()[1] < 16 * limits.MIB
    finally:
        tracemalloc.stop()


def test_a_compiled_program_in_custom_options_is_not_absurd(monkeypatch):
    monkeypatch.setattr(flexbuffers, "Dumps", lambda _: bytes(4 * limits.MIB))
    f = File()
    f.op("edgetpu-custom-op", [f.input(F32, (2,))], None, CUSTOM)
    assert "custom operator" in read_network(f.content).layers[0].missing


def test_a_custom_operator_may_read_scratch_space():
    f = File()
    f.op("ethos-u", [f.input(F32, (2,)), f.tensor(I8, (64,))])
    network = read_network(f.content)
    assert network.layers[0].inputs == network.inputs


def test_an_unknown_operator_code_is_named(monkeypatch):
    monkeypatch.setattr(schema().BuiltinOperator, "NEG", 30000)
    content = chain().content
    monkeypatch.undo()
    assert [layer.missing for layer in read_network(content).layers] == [
        "",
        "the reference has no counterpart for this BUILTIN_30000: its operator code is unknown",
        "",
    ]


class _Outside(_Packer):
    def _buffer(self, data):
        self._buffers.append(self._table("Buffer", {"Offset": 2048, "Size": data.nbytes}))
        return len(self._buffers) - 1


def test_a_buffer_can_follow_the_flatbuffer():
    content = _Outside().model(FlatModel([chain().graph])).ljust(2048) + struct.pack("<2f", 10, 20)
    assert on_reference(read_network(content), [np.ones(2, np.float32)])[0].tolist() == [11, 21]
    assert "truncated" in refusal(content[:-1])


def test_four_bit_weights_are_unpacked():
    f = chain()
    slot = f.graph.slots[f.tensor(I8, (3,), 0.5, element="INT4")]
    slot.data = np.array([0x78, 0x0F], np.int8)
    assert parse(f.content).slots[-1].data.tolist() == [-8, 7, -1]


def test_integers_beyond_32_bits_are_not_wrapped():
    f = File()
    wide = {"element": "INT64"}
    f.op(
        "ADD",
        [f.input(I32, (1,), **wide), f.constant(I32, [0x12345678], **wide)],
        f.tensor(I32, (1,), **wide),
    )
    content = f.content.replace(struct.pack("<q", 0x12345678), struct.pack("<q", 1 << 40))
    assert "beyond 32 bits" in read_network(content).layers[0].missing


def blocks(segments=(0, 1, 3), indices=(1, 0, 1), block=2):
    """A 2 x 4 matrix in blocks of 1 x 2."""
    return Sparsity(
        (0, 1, 2), (1,), [Dimension(2), Dimension(0, np.array(segments), np.array(indices)), Dimension(block)]
    )


def test_sparse_blocks_land_in_their_places():
    assert densified(np.arange(1, 7), (2, 4), blocks()).tolist() == [0, 0, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("part", "wrong"), [("segments", (0, 3, 1)), ("segments", (0, 3)), ("indices", (1, 0, 2)), ("block", 0)]
)
def test_a_sparse_tensor_that_does_not_fit_is_refused(part, wrong):
    with pytest.raises(InputError, match=f"is sparse, with {part}"):
        densified(np.arange(1, 7), (2, 4), blocks(**{part: wrong}))
