"""What to tell someone who has a model in a format that the harness does not read."""

from pathlib import Path

_FROM_TORCH = "convert its PyTorch module with litert_torch.convert (.tflite) or torch.onnx.export (.onnx)"
_FROM_HUB = (
    "export the model that they belong to with `optimum-cli export onnx`, or with litert_torch.convert"
)
_FROM_KERAS = 'load it in Keras, and call model.export("m.onnx", format="onnx") or tf.lite.TFLiteConverter'
_FROM_SOURCE = "give the .tflite or .onnx file that it was compiled from"
_REDO = "convert the model that it came from, as with litert_torch.convert or torch.onnx.export"

_FORMATS = {
    (".pte",): ("an ExecuTorch program", _FROM_TORCH),
    (".pt", ".pth", ".pt2", ".ptl", ".ckpt"): ("a PyTorch file", _FROM_TORCH),
    (".safetensors",): ("a file of weights, with no graph", _FROM_HUB),
    (".gguf", ".ggml"): ("a file of weights for llama.cpp, with no graph", _FROM_HUB),
    (".keras", ".h5", ".hdf5"): ("a Keras model", _FROM_KERAS),
    (".mlpackage", ".mlmodel", ".mlmodelc"): ("a Core ML model", _REDO),
    (".ort",): ("in ONNX Runtime's own format", "give the .onnx file that it was converted from"),
    (".litertlm", ".task"): ("a bundle of LiteRT models", "give the .tflite files that were packed into it"),
    (".dlc", ".rknn", ".dla", ".hef", ".engine", ".plan", ".nb", ".kmodel", ".mnn"): (
        "in a vendor's own format",
        _FROM_SOURCE,
    ),
}


def refusal(path: Path) -> str:
    """Empty unless the path's suffix is that of such a format."""
    for suffixes, (what, way_out) in _FORMATS.items():
        if path.name.lower().endswith(suffixes):
            return f"{path}: it is {what}, and the harness reads .tflite and ONNX models; {way_out}"
    return ""


#: For a file of no format that is known.
ADVICE = "convert any other model to .tflite or .onnx, as with litert_torch.convert or torch.onnx.export"
