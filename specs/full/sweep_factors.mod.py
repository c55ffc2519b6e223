# Each family of types has kernels of its own, and so a design of its own.

for types in ["float int32", "quant8", "quant16"]:
    Sweep("MUL", types)

Sweep("DIV", "float quant8 quant16")
