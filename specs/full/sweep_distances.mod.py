# Differences, remainders and lengths.

Sweep("SQUARED_DIFFERENCE FLOOR_MOD", "float quant8 quant16 int32")
Sweep("L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION", "float quant8 quant16")
