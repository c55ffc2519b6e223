# Normalisations to a variance of 1.

for types in ["float", "quant8 quant16"]:
    Sweep("LAYER_NORMALIZATION RMS_NORMALIZATION", types)

Sweep("GROUP_NORMALIZATION", "float quant8 quant16")
