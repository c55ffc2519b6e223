# Each family of types has kernels of its own, and so a design of its own.

for types in ["float", "quant8", "quant16"]:
    Sweep("SOFTMAX MEAN", types)

Sweep("LOG_SOFTMAX", "float quant8 quant16")
