"""Small ONNX models, from ONNX's text syntax."""

import numpy as np

HEADER = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1, "vendor" : 1]>\n'


def model(text, **constants):
    import onnx

    parsed = onnx.parser.parse_model(HEADER + text)
    parsed.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()
    )
    return parsed


def weights(*shape):
    return np.random.RandomState(sum(shape)).uniform(-1, 1, shape).astype(np.float32)


def attention():
    """Its batch and its length are open, and some nodes only compute a shape."""
    return model(
        """net (float[batch, length, 8] x) => (float[batch, length, 8] y) {
            q = MatMul(x, w)
            shape = Shape(q)
            ends = Slice(shape, zero, two)
            wanted = Concat<axis = 0>(ends, heads)
            split = Reshape(q, wanted)
            weighted = Softmax(split)
            joined = Reshape(weighted, shape)
            normal = LayerNormalization(joined, scale)
            y = Gelu(normal)
        }""",
        w=weights(8, 8),
        scale=weights(8),
        zero=[0],
        two=[2],
        heads=[2, 4],
    )


def quantized(dtype=np.int8):
    return model(
        """net (float[1, 3, 6, 6] x) => (float[1, 4, 2, 2] y) {
            xq = QuantizeLinear(x, s, z)
            xd = DequantizeLinear(xq, s, z)
            wd = DequantizeLinear<axis = 0>(w, ws)
            c = Conv(xd, wd)
            cq = QuantizeLinear(c, cs, z)
            cd = DequantizeLinear(cq, cs, z)
            p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(cd)
            pq = QuantizeLinear(p, cs, z)
            y = DequantizeLinear(pq, cs, z)
        }""",
        s=np.float32(2.2 / np.iinfo(dtype).max),
        cs=np.float32(9 / np.iinfo(dtype).max),
        z=dtype(3 if np.iinfo(dtype).min else np.iinfo(dtype).max // 2),
        w=(weights(4, 3, 3, 3) * 127).astype(np.int8),
        ws=np.float32([0.01, 0.002, 0.005, 0.01]),
    )


def dynamically_quantized():
    return model(
        """net (float[2, 8] x) => (float[2, 4] y) {
            q, s, z = DynamicQuantizeLinear(x)
            sums = MatMulInteger(q, w, z)
            real = Cast<to = 1>(sums)
            y = Mul(real, s)
        }""",
        w=(weights(8, 4) * 60).astype(np.int8),
    )


def write(folder, proto, name="net"):
    (path := folder / f"{name}.onnx").write_bytes(proto.SerializeToString())
    return path
