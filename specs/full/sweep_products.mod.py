# Each family of types has kernels of its own, and so a design of its own.

for types in ["float", "quant8", "quant16"]:
    Sweep("BATCH_MATMUL", types)

Sweep("ATTENTION ROTARY_EMBEDDING", "float quant8 quant16")
