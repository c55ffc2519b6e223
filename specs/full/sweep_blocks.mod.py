# Pixels that trade places with channels or batches.

Sweep(
    "DEPTH_TO_SPACE SPACE_TO_DEPTH SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND CHANNEL_SHUFFLE",
    "float quant8 quant16",
)
