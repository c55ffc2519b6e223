# Comparisons.

Sweep("GREATER GREATER_EQUAL LESS LESS_EQUAL", "float quant8 quant16 int32")
