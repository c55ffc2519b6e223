"""The driver inside the lab's library, which the benchmarks use."""

from msgspec.structs import replace

from benchmarks.lab import addition
from harness.formats.cases import write_cases
from tests.support.cli import run
from tests.support.lab import needs_lab


def with_data(case, name, index, data):
    (graph,) = case.graphs
    operands = tuple(replace(x, data=data) if i == index else x for i, x in enumerate(graph.operands))
    return replace(case, name=name, graphs=(replace(graph, operands=operands),))


@needs_lab
def test_it_computes_a_plain_add_and_declines_the_rest(tmp_path):
    plain = [addition(seed) for seed in range(300)]
    wrong = with_data(plain[0], "wrong", 3, plain[1].outputs[0].data)
    relu = with_data(plain[0], "relu", 2, (1).to_bytes(4, "little"))
    file = tmp_path / "a.cases.json"
    write_cases([*plain[:150], wrong, relu, *plain[150:]], file)
    done = run(tmp_path, file, "--device", "pixel", lab=["--devices", "none", "--adder", "0"])
    assert done.statuses == {"pass": 300, "fail": 1, "unsupported": 1}
    (failure,) = done.with_status("fail")
    assert failure["case"] == "wrong"
    assert done.log(failure).count("npu-harness: begin") == done.log(failure).count("compiling") == 1
