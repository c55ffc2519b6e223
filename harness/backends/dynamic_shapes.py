"""The graphs that a backend builds in the dynamic-output-shape mode."""

from msgspec.structs import replace

from harness.ir import Job, Lifetime
from harness.ir.modes import Mode


def with_mode_shapes(job: Job) -> Job:
    """In that mode the main graph's outputs keep their ranks and lose their extents."""
    if job.mode is not Mode.DYNAMIC_OUTPUT_SHAPE:
        return job
    main, *others = job.graphs
    operands = tuple(
        replace(x, type=x.type.with_shape((0,) * len(x.type.shape)))
        if x.lifetime is Lifetime.OUTPUT and not x.type.blocks  # blocks are laid over a known shape
        else x
        for x in main.operands
    )
    return replace(job, graphs=(replace(main, operands=operands), *others))
