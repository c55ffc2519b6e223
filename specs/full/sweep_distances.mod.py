# Differences, remainders and lengths.

Sweep("SQUARED_DIFFERENCE", "float quant8 quant16 int32")
Sweep("FLOOR_MOD", "float quant8 quant16 int32", most=100)
Sweep("L2_NORMALIZATION LOCAL_RESPONSE_NORMALIZATION", "float quant8 quant16")
