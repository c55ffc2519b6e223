# The first cases of the designs for windows and weights, where drivers have the most kernels.

for types in ["float", "per_channel quant8"]:
    Sweep("CONV_2D DEPTHWISE_CONV_2D", types, most=100)
    Sweep("TRANSPOSE_CONV_2D FULLY_CONNECTED", types, most=36)
    Sweep("GROUPED_CONV_2D", types, most=12)

for types in ["float", "quant8"]:
    Sweep("MAX_POOL_2D AVERAGE_POOL_2D", types, most=60)
    Sweep("BATCH_MATMUL", types, most=24)

Sweep("CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED BATCH_MATMUL", "quant16", most=10)
