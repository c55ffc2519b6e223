# Each family of types has kernels of its own, and so a design of its own.

for types in ["float", "quant8", "quant16"]:
    Sweep("MAX_POOL_2D AVERAGE_POOL_2D", types)
