# Each family of types has kernels of its own, and so a design of its own.

for types in ["float", "quant8 per_channel", "quant16 per_channel16"]:
    Sweep("CONV_2D", types)
