# Each family of types has kernels of its own, and so a design of its own.

for types in ["float int32", "quant8", "quant16"]:
    Sweep("ADD", types)

Sweep("SUB", "float quant8 quant16 int32")
