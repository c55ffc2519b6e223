"""Whatever is done to a file, the reader gives a sound network or an `InputError`.

NPU_HARNESS_MUTATIONS sets how many damaged files of each kind are tried.
"""

import os
import random

import pytest

from harness.errors import InputError
from harness.formats.tflite.reader import read_network
from harness.ir.validate import check_graphs
from tests.support.tflite_files import whole_graph
from tests.support.tflite_forms import FORMS, built
from tests.support.tflite_mutations import damaged_bytes, damaged_structure

MUTATIONS = int(os.environ.get("NPU_HARNESS_MUTATIONS", "400"))


def is_read(content):
    try:
        network = read_network(content)
    except InputError as error:
        assert str(error).isprintable()
        return False
    check_graphs([whole_graph(network)])
    assert all(bool(layer.operations) != bool(layer.missing) for layer in network.layers)
    return True


@pytest.mark.parametrize("structured", [False, True])
def test_damaged_files(structured):
    files = [built(name)[0] for name in FORMS]
    sources = [file.graph if structured else file.content for file in files]
    damage = damaged_structure if structured else damaged_bytes
    read = [is_read(damage(sources[seed % len(sources)], random.Random(seed))) for seed in range(MUTATIONS)]
    assert 0.1 < sum(read) / len(read) < 0.9, "the damage should reach both the parser and the importers"
