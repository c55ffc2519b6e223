# The smooth functions that networks use most. Each float type overflows in a place of its own.

for types in ["float", "quant8 quant16"]:
    Sweep("LOGISTIC TANH GELU SILU", types)
