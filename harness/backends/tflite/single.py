"""Runs one operator of a file alone, on TFLite's reference kernels."""

from collections.abc import Sequence
from functools import lru_cache

from harness.backends.tflite.delegates import Delegate, DelegateKind
from harness.backends.tflite.own_file import without_leftovers
from harness.backends.tflite.packages import find_package, package_from_environment
from harness.backends.tflite.runtime import Runtime
from harness.formats.tflite.elements import element_of, from_ir, to_ir
from harness.formats.tflite.excerpt import cut
from harness.formats.tflite.parser import parse
from harness.ir import Array
from harness.ir.network import Excerpt, Layer, Network


def run_operator(
    content: bytes, network: Network, layer: Layer, inputs: Sequence[Array]
) -> list[Array] | None:
    """The values of `layer.outputs` for those of `layer.inputs`, or None if TFLite cannot give them.

    `network` is what `read_network` made of `content`. The last file is remembered, so further calls are
    cheap. TFLite aborts on some operators, so call this in a process that may die.
    """
    if not (alone := cut(content, network, Excerpt((layer,), layer.inputs, layer.outputs))):
        return None
    main = parse(alone)
    if not all(element_of(main.slots[index].element).dtype for index in main.inputs + main.outputs):
        return None
    given = {
        index: from_ir(x.reshape(main.slots[index].type.shape), element_of(main.slots[index].element).dtype)
        for index, x in zip(main.inputs, inputs, strict=True)
    }
    if (arrays := _runtime().compute(alone, given, main.outputs)) is None:
        return None
    types = [network.operands[index].type for index in layer.outputs]
    arrays = list(without_leftovers(main, main.outputs, arrays))
    results = [to_ir(array, each.kind) for array, each in zip(arrays, types, strict=True)]
    if any(array.size != each.size for array, each in zip(results, types, strict=True)):
        return None
    return [array.reshape(each.shape) for array, each in zip(results, types, strict=True)]


@lru_cache(maxsize=1)
def _runtime() -> Runtime:
    return Runtime(find_package(package_from_environment()), Delegate(DelegateKind.NONE))
