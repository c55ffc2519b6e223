"""Runs one operator of a file alone, on TFLite's built-in kernels."""

from collections.abc import Sequence

from harness.backends.tflite.delegates import Delegate, DelegateKind
from harness.backends.tflite.own_file import without_leftovers
from harness.backends.tflite.packages import find_package, package_from_environment
from harness.backends.tflite.runtime import Runtime
from harness.formats.tflite.elements import element_of, from_ir, to_ir
from harness.formats.tflite.excerpt import cut_layer, last_reading
from harness.ir import Array
from harness.ir.network import Layer, Network


def run_operator(
    content: bytes, network: Network, layer: Layer, inputs: Sequence[Array]
) -> list[Array] | None:
    """The values of `layer.outputs` for those of `layer.inputs`, or None if TFLite cannot give them.

    `network` is what `read_network` made of `content`. The last file is remembered, so further calls are
    cheap. TFLite aborts on some operators, so call this in a process that may die.
    """
    if not (alone := cut_layer(content, layer)):
        return None
    reading = last_reading(content)
    wiring = reading.wirings[layer.index]
    given = {
        index: x.reshape(value.shape) for (index, value), x in zip(wiring.inputs.items(), inputs, strict=True)
    }
    given |= {index: value.values for index, value in wiring.folded.items()}
    dtypes = {
        index: element_of(reading.graph.slots[index].element).dtype for index in [*given, *wiring.outputs]
    }
    if not all(dtypes.values()):
        return None
    runtime = Runtime(find_package(package_from_environment()), Delegate(DelegateKind.NONE))
    arrays = runtime.compute(alone, {i: from_ir(x, dtypes[i]) for i, x in given.items()}, [*wiring.outputs])
    if arrays is None:
        return None
    arrays = list(without_leftovers(reading.graph, [*wiring.outputs], arrays))
    types = [network.operands[index].type for index in layer.outputs]
    results = [to_ir(array, each.kind) for array, each in zip(arrays, types, strict=True)]
    if any(array.size != each.size for array, each in zip(results, types, strict=True)):
        return None
    return [array.reshape(each.shape) for array, each in zip(results, types, strict=True)]
