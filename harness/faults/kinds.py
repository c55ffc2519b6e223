"""The kinds of fault, by name."""

from harness.faults import arithmetic, geometry, scheduling
from harness.faults.base import FaultyMachine

KINDS: dict[str, type[FaultyMachine]] = {
    kind.name: kind
    for kind in (
        arithmetic.RequantizeTruncates,
        arithmetic.ZeroPointIgnored,
        geometry.PadWithZero,
        arithmetic.PerChannelAsPerTensor,
        geometry.SamePaddingWrongSide,
        geometry.PoolDivisorCountsPadding,
        arithmetic.WrapsInsteadOfSaturating,
        arithmetic.NarrowAccumulator,
        arithmetic.HiddenFp16,
        geometry.WidthHeightSwapped,
        geometry.LayoutIgnored,
        geometry.ResizeHalfPixelIgnored,
        geometry.ChannelTail,
        arithmetic.ActivationDropped,
        arithmetic.RescaleSkipped,
        scheduling.FusionBug,
        scheduling.StaleOutput,
    )
}


def summary(name: str) -> str:
    """What a driver with this fault does, as a sentence without its subject."""
    return (KINDS[name].__doc__ or name).splitlines()[0]
