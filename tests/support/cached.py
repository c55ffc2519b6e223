"""Specs whose one case shows a number that their own code came by."""

_CASE = """
x, y = Input("x", ("TENSOR_INT32", [1])), Output("y", ("TENSOR_INT32", [1]))
Model().Operation("ABS", x).To(y)
Example({x: [n], y: [n]}).DisableLifeTimeVariation()
"""


def spec_with(path, code):
    """`code` sets `n`, and has the spec's folder as `here`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"import pathlib\nhere = pathlib.Path(__file__).parent\n{code}\n{_CASE}")
    return path


def numbers(_source, cases):
    return [case.outputs[0].array().item() for case in cases]
