"""Size limits on input. Each is far above real use; `docs/commands.md` lists them."""

MIB = 1 << 20

SPEC_BYTES = 64 * MIB
CASE_FILE_BYTES = 512 * MIB  # on disk, and again once unpacked
MODEL_BYTES = 512 * MIB
BASELINE_BYTES = 256 * MIB
CONFIG_BYTES = 1 * MIB
TENSOR_BYTES = 256 * MIB
ACTIVATION_BYTES = 1024 * MIB  # of those that a model needs at one time
ALL_ACTIVATION_BYTES = 16_384 * MIB  # of all of its layers together, which are kept on disk
SAMPLE_BYTES = 1024 * MIB  # of all that `--input` gives
RANK = 32
CASES_PER_SPEC = 100_000
MODEL_TENSORS = 100_000  # and as many operators
SUBGRAPH_DEPTH = 32
SPEC_SECONDS = 30.0
SPEC_MEMORY_BYTES = 4096 * MIB


def in_mib(size: int) -> str:
    return f"{size / MIB:,.0f} MiB"
