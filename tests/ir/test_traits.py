"""Every operation declares its traits, and its kernel bears them out."""

from itertools import islice

import numpy as np
import pytest

from harness.ir.ops import signatures
from harness.ir.signature import F32, Signature
from harness.ir.traits import Arithmetic, Domain, Feature, Traits
from harness.reference import Machine
from scripts import operations_table
from tests.support.generators import random_case
from tests.support.graphs import compute

TRAIT_TYPES = {"arithmetic": Arithmetic, "accumulates": bool, "domain": Domain, "features": Feature}


def undeclared(signature):
    traits = getattr(signature, "traits", None)
    return [name for name, kind in TRAIT_TYPES.items() if not isinstance(getattr(traits, name, None), kind)]


def float_cases(operation):
    cases = (random_case(operation, seed) for seed in range(60))
    return list(islice((case for case in cases if case.outputs[0].type.kind is F32), 4))


@pytest.mark.parametrize("operation", signatures())
def test_an_operation_declares_its_types_and_every_trait(operation):
    assert signatures()[operation].kinds
    assert undeclared(signatures()[operation]) == []


def test_no_trait_can_be_left_to_a_default():
    class Forgetful(Signature):
        pass

    assert undeclared(Forgetful) == list(TRAIT_TYPES) == list(Traits.__struct_fields__)
    assert Traits.__struct_defaults__ == ()


class Summing(Machine):
    summed = False

    def _noted(self, total):
        self.summed = True
        return total

    def sum(self, *arguments, **named):
        return self._noted(super().sum(*arguments, **named))

    def running_sum(self, *arguments):
        return self._noted(super().running_sum(*arguments))

    def matmul(self, *arguments):
        return self._noted(super().matmul(*arguments))

    def weighted_sum(self, *arguments):
        return self._noted(super().weighted_sum(*arguments))


def test_a_kernel_that_sums_floats_belongs_to_an_operation_that_accumulates():
    silent = set()
    for operation, signature in signatures().items():
        machine = Summing()
        for case in () if signature.traits.accumulates else float_cases(operation):
            compute(case, machine)
        if machine.summed:
            silent.add(operation)
    # The first two only divide by their sum, and the third takes the mean of a few samples.
    assert silent == {"SOFTMAX", "LOCAL_RESPONSE_NORMALIZATION", "ROI_ALIGN"}


@pytest.mark.parametrize("operation", [name for name, each in signatures().items() if each.traits.is_exact])
def test_an_exact_operation_gives_only_values_that_it_was_given(operation):
    cases = float_cases(operation)
    assert cases
    for case in cases:
        given = [x.array().ravel() for x in case.graphs[0].operands if x.type.kind.is_float]
        paddings_and_bounds = [0, -1, 1, 6]
        assert np.isin(compute(case)[0], np.concatenate([paddings_and_bounds, *given])).all()


def test_the_table_of_operations_shows_traits_and_types(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["operations_table.py", "RSQRT"])
    assert operations_table.main() == 0
    name, traits, admitted, level, drawn, written, _ = (
        capsys.readouterr().out.splitlines()[2][2:-2].split(" | ")
    )
    assert (name, traits, level) == ("RSQRT", "function, tabulated, domain positive", "29")
    assert ("int4" in admitted, "uint8" in drawn, "uint8" in written) == (True, True, False)
