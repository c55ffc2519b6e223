"""The lab's libneuralnetworks.so and drivers. Each test's body runs on a phone, and calls NNAPI by ctypes."""

import ast
import ctypes
import inspect
import mmap
import os
import shlex
import signal
import struct
import subprocess
import sys
from pathlib import Path

from tests.support.lab import needs_lab, run_in_lab

pytestmark = needs_lab

OK, BAD_DATA, OP_FAILED, BAD_STATE, TOO_SMALL, MISSED_DEADLINE, DEAD_OBJECT = 0, 4, 5, 6, 8, 10, 14
INT32, FLOATS, INT8S = 1, 3, 14
ADD, MAXIMUM = 0, 65
POISON = -7.0


def call(name, *arguments):
    return getattr(ctypes.CDLL("libneuralnetworks.so"), f"ANeuralNetworks{name}")(*arguments)


def has(name):
    return hasattr(ctypes.CDLL("libneuralnetworks.so"), f"ANeuralNetworks{name}")


def answer(kind, name, *arguments):
    """What a call that must succeed leaves in its last argument."""
    result = kind()
    assert call(name, *arguments, ctypes.byref(result)) == OK, name
    return result


def make(name, *arguments):
    return answer(ctypes.c_void_p, name, *arguments)


def array(kind, *values):
    return (kind * len(values))(*values)


def listed(*indexes):
    return len(indexes), array(ctypes.c_uint32, *indexes)


def size(buffer):
    return ctypes.c_size_t(ctypes.sizeof(buffer))


def devices():
    count = answer(ctypes.c_uint32, "_getDeviceCount").value
    handles = [make("_getDevice", i) for i in range(count)]
    return {answer(ctypes.c_char_p, "Device_getName", handle).value.decode(): handle for handle in handles}


def only(device):
    return array(ctypes.c_void_p, devices()[device]), 1


def add_operand(model, kind, *shape, scale=0.0):
    rank, extents = listed(*shape)
    return call(
        "Model_addOperand", model, struct.pack("iIPfi", kind, rank, ctypes.addressof(extents), scale, 0)
    )


def build(constant, output_shape=None):
    """MAXIMUM(RELU(input + constant), constant), with its operations added last first."""
    model = make("Model_create")
    for shape in ([len(constant)],) * 3 + (output_shape or [len(constant)],):
        assert add_operand(model, FLOATS, *shape) == OK
    assert add_operand(model, INT32) == OK
    relu = ctypes.c_int32(1)
    assert call("Model_setOperandValue", model, 1, constant, size(constant)) == OK
    assert call("Model_setOperandValue", model, 4, ctypes.byref(relu), size(relu)) == OK
    assert call("Model_addOperation", model, MAXIMUM, *listed(2, 1), *listed(3)) == OK
    assert call("Model_addOperation", model, ADD, *listed(0, 1, 4), *listed(2)) == OK
    assert call("Model_identifyInputsAndOutputs", model, *listed(0), *listed(3)) == OK
    assert call("Model_finish", model) == OK
    return model


def usual_model(**options):
    return build(array(ctypes.c_float, 10, -20), **options)


def support(model, device="lab-npu"):
    flags = array(ctypes.c_bool, True, True)
    assert call("Model_getSupportedOperationsForDevices", model, *only(device), flags) == OK
    return list(flags)


def compile_for(model, device="lab-npu"):
    """The result code and the compilation. Without a device, the runtime chooses."""
    way = ("Compilation_createForDevices", model, *only(device)) if device else ("Compilation_create", model)
    compilation = make(*way)
    return call("Compilation_finish", compilation), compilation


def prepare(compilation, values=(1, 2), room=None):
    execution = make("Execution_create", compilation)
    execution.given = array(ctypes.c_float, *values)
    execution.output = array(ctypes.c_float, *[POISON] * (room or len(values)))
    assert call("Execution_setInput", execution, 0, None, execution.given, size(execution.given)) == OK
    assert call("Execution_setOutput", execution, 0, None, execution.output, size(execution.output)) == OK
    return execution


def compute(compilation, values=(1, 2)):
    execution = prepare(compilation, values)
    return call("Execution_compute", execution), list(execution.output)


def run(device="lab-npu"):
    code, compilation = compile_for(usual_model(), device)
    return (code, None) if code else compute(compilation)


def logcat(buffer):
    return subprocess.check_output(["logcat", "-d", "-b", buffer], text=True)


def signal_that_ends(function):
    if not (child := os.fork()):
        function()
        os._exit(0)
    return os.WTERMSIG(os.waitpid(child, 0)[1])


def with_helpers(*statements):
    """A script for a phone: all that precedes this function in the file, then these statements."""
    nodes = ast.parse(Path(__file__).read_text()).body
    end = next(i for i, node in enumerate(nodes) if getattr(node, "name", "") == "with_helpers")
    helpers = [text for text in map(ast.unparse, nodes[:end]) if "needs_lab" not in text]
    return "\n".join([*helpers, *statements])


PYTHON = shlex.quote(str(Path(sys.executable).resolve()))


def on_phone(*options):
    """Makes a test that runs a function's body on a phone."""

    def decorate(function):
        def test():
            body = ast.parse(inspect.getsource(function)).body[0].body
            script = with_helpers(*map(ast.unparse, body), "print('finished')")
            done = run_in_lab(["adb", "shell", f"{PYTHON} -"], *options, input=script, errors="replace")
            assert done.stdout.endswith("finished\n"), done.stderr

        return test

    return decorate


def test_labctl_frees_dead_and_hung_drivers():
    script = """
        client() { echo "$CLIENT" | adb shell "$PYTHON -" | tail -n 1; }
        client
        labctl --driver die; client
        labctl --reset --driver hang,phase=compile,count=1
        client &
        until grep -q '"count": 0' "$LAB_DIR/1/state/rules.json"; do sleep 0.02; done
        echo hung; labctl --reset; wait
    """
    done = run_in_lab(script, env={"CLIENT": with_helpers("print(run()[0])"), "PYTHON": PYTHON})
    assert done.stdout.split() == [str(OK), str(DEAD_OBJECT), "hung", str(OK)], done.stderr


@on_phone()
def test_a_driver_computes_from_its_inputs_in_another_process():
    assert list(devices()) == ["lab-npu", "nnapi-reference"]
    assert support(usual_model()) == [True, True]
    _, compilation = compile_for(usual_model())
    assert compute(compilation, [1, 2]) == (OK, [11, 0])
    assert compute(compilation, [-3, 25]) == (OK, [10, 5])
    driver = int(Path("/dev/lab/lab-npu.pid").read_text())
    assert driver != os.getpid()
    assert f"{driver:5} I lab-npu : execute: ADD MAXIMUM" in logcat("main")

    execution = prepare(compilation)
    assert call("Event_wait", make("Execution_startCompute", execution)) == OK
    assert list(execution.output) == [11, 0]
    assert call("Execution_compute", execution) == BAD_STATE


@on_phone()
def test_only_constants_up_to_128_bytes_are_copied():
    for count, seen in ((32, 1), (33, 5)):
        constant = array(ctypes.c_float, *[1] * count)
        model = build(constant)
        constant[0] = 5
        assert compute(compile_for(model)[1], [0] * count)[1][0] == seen


@on_phone()
def test_shared_memory_and_output_shapes():
    fd = ctypes.CDLL("libandroid.so").ASharedMemory_create(b"test", ctypes.c_size_t(16))
    view = mmap.mmap(fd, 16)
    view[:8] = struct.pack("2f", 3, 30)
    none, half, whole = map(ctypes.c_size_t, (0, 8, 16))
    memory = make("Memory_createFromFd", whole, mmap.PROT_READ | mmap.PROT_WRITE, fd, none)
    _, compilation = compile_for(usual_model(output_shape=[0]))
    execution = make("Execution_create", compilation)
    assert call("Execution_setInputFromMemory", execution, 0, None, memory, none, half) == OK
    assert call("Execution_setOutputFromMemory", execution, 0, None, memory, half, whole) == BAD_DATA
    assert call("Execution_setOutputFromMemory", execution, 0, None, memory, half, half) == OK
    assert call("Execution_compute", execution) == OK
    assert struct.unpack("2f", view[8:]) == (13, 10)

    short, extent = prepare(compilation, room=1), ctypes.c_uint32()
    assert call("Execution_compute", short) == TOO_SMALL
    assert call("Execution_getOutputOperandDimensions", short, 0, ctypes.byref(extent)) == TOO_SMALL
    assert (extent.value, list(short.output)) == (2, [POISON])


@on_phone()
def test_invalid_models_are_refused():
    model = make("Model_create")
    assert add_operand(model, INT8S, 2) == BAD_DATA  # it has no scale
    assert add_operand(model, FLOATS, 2) == add_operand(model, FLOATS, 2) == OK
    assert call("Model_setOperandValue", model, 0, b"abc", ctypes.c_size_t(3)) == BAD_DATA
    assert call("Model_addOperation", model, MAXIMUM, *listed(0, 9), *listed(1)) == BAD_DATA
    assert call("Model_addOperation", model, MAXIMUM, *listed(0, 1), *listed(1)) == OK
    assert call("Model_identifyInputsAndOutputs", model, *listed(0), *listed(1)) == OK
    assert call("Model_finish", model) == BAD_DATA
    assert "before anything writes it" in logcat("main")


@on_phone("--devices", "dsp,mdla,mali=gpu", "--driver", "refuse,op=ADD,device=dsp")
def test_several_devices_and_a_refusal():
    types = {name: answer(ctypes.c_int32, "Device_getType", d).value for name, d in devices().items()}
    assert types == {"dsp": 4, "mdla": 4, "mali": 3, "nnapi-reference": 2}
    assert support(usual_model(), "dsp") == [True, False]
    assert run("dsp") == (BAD_DATA, None)
    assert run("mdla") == (OK, [11, 0])


@on_phone("--driver", "error,phase=compile,count=2", "--driver", "error,code=MISSED_DEADLINE_TRANSIENT")
def test_only_a_compilation_without_devices_falls_back():
    assert run() == (OP_FAILED, None)
    assert run(device=None) == (OK, [11, 0])
    assert run() == (MISSED_DEADLINE, [POISON] * 2)
    assert run(device=None) == (OK, [11, 0])


@on_phone("--driver", "crash,skip=1,count=1")
def test_a_crashed_driver_restarts_without_its_compilations():
    _, compilation = compile_for(usual_model())
    assert [compute(compilation)[0] for _ in range(2)] == [OK, DEAD_OBJECT]
    assert "Fatal signal 6" in logcat("crash")
    assert call("Device_wait", devices()["lab-npu"]) == OK
    assert compute(compilation)[0] == DEAD_OBJECT
    assert run() == (OK, [11, 0])


@on_phone("--driver", "die")
def test_a_dead_driver_looks_unsupported():
    assert run()[0] == DEAD_OBJECT
    assert call("Device_wait", devices()["lab-npu"]) == DEAD_OBJECT
    assert support(usual_model()) == [False, False]
    assert run() == (DEAD_OBJECT, None)
    assert run(device=None) == (OK, [11, 0])


@on_phone("--driver", "hang,count=1")
def test_a_hung_driver_outlives_its_client():
    if not (client := os.fork()):
        run()
        os._exit(0)
    while "execute" not in logcat("main"):
        pass
    os.kill(client, signal.SIGKILL)
    assert signal_that_ends(lambda: (signal.alarm(1), support(usual_model()))) == signal.SIGALRM
    assert run("nnapi-reference") == (OK, [11, 0])


@on_phone("--driver", "crash-client,phase=compile,count=1")
def test_a_crash_in_the_client_and_use_after_fork():
    assert signal_that_ends(run) == signal.SIGSEGV
    assert run() == (OK, [11, 0])
    assert signal_that_ends(run) == signal.SIGABRT
    assert "after fork" in logcat("crash")


@on_phone(
    *("--driver", "unwritten,count=1"),
    *("--driver", "fault,name=activation-dropped,op=ADD,skip=1,count=1"),
    *("--driver", "slow,phase=compile,seconds=0.01", "--driver", "hang,seconds=0.01", "--driver", "noise"),
)
def test_wrong_answers():
    assert [run() for _ in range(3)] == [(OK, [POISON] * 2), (OK, [11, -18]), (OK, [11, 0])]


@on_phone("--api", "29", "--driver", "die")
def test_api_29():
    assert has("_getDeviceCount")
    assert not has("Device_wait")
    assert not has("_getRuntimeFeatureLevel")
    assert add_operand(make("Model_create"), INT8S, 2, scale=1.0) == BAD_DATA
    assert run()[0] == OP_FAILED


@on_phone("--api", "27")
def test_api_27():
    assert not has("_getDeviceCount")
    assert not has("Model_relaxComputationFloat32toFloat16")
    model = make("Model_create")
    assert add_operand(model, FLOATS, 2) == add_operand(model, FLOATS, 2) == OK
    assert call("Model_addOperation", model, MAXIMUM, *listed(0, 0), *listed(1)) == BAD_DATA
