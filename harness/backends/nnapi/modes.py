"""What a case and its execution mode need of a runtime and a driver."""

from harness.ir import Job
from harness.ir.modes import Mode
from harness.ir.nnapi.fit import form_beyond_nnapi, operation_beyond_nnapi
from harness.ir.nnapi.levels import EXPERIMENTAL, VERSION_LEVELS, required_level

# Feature levels: (the runtime's, the driver's). For an older driver the runtime quietly uses a plain call.
_LEVELS = {
    Mode.BURST: (29, 29),
    Mode.CACHED: (29, 29),
    Mode.DYNAMIC_OUTPUT_SHAPE: (29, 29),
    Mode.FENCED: (30, 30),
    Mode.DEVICE_MEMORY: (30, 30),
    Mode.QUANTIZATION_COUPLING: (30, 30),
    Mode.REUSED: (31, 0),
}


def too_new(job: Job, runtime_level: int) -> str | None:
    """As in CTS, such a case never reaches the driver. Only the runtime knows what is experimental in it."""
    if runtime_level >= max(VERSION_LEVELS.values()):
        return None
    level, cause = required_level(job.graphs)
    if level <= runtime_level or level == EXPERIMENTAL:
        level, cause = VERSION_LEVELS.get(job.version or "", 0), f"NNAPI {job.version}"
    if level <= runtime_level:
        return None
    needs = f"which needs feature level {level}"
    return f"the runtime, at feature level {runtime_level}, does not know {cause}, {needs}"


def obstacle(job: Job, runtime_level: int, driver_level: int) -> str | None:
    """Why the job cannot run, or not in its mode, if that is known beforehand."""
    if missing := operation_beyond_nnapi(job.graphs) or form_beyond_nnapi(job.graphs):
        return f"NNAPI has no {missing}"
    if job.mode not in _LEVELS:
        return None
    runtime_needs, driver_needs = _LEVELS[job.mode]
    for who, has, needs in ("runtime", runtime_level, runtime_needs), ("driver", driver_level, driver_needs):
        if has < needs:
            return f"the {job.mode} mode needs feature level {needs}, and the {who} is at {has}"
    main = job.graphs[0]
    outputs = (main.operands[i] for i in main.outputs if i < len(main.operands))
    if job.mode in (Mode.FENCED, Mode.DEVICE_MEMORY) and not all(
        output.type.is_complete for output in outputs
    ):
        return f"the {job.mode} mode needs outputs of a known size other than zero"
    return None
