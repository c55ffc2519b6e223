# Comparisons. Drivers make all six from one kernel, so two have the whole design.

Sweep("GREATER EQUAL", "float quant8 quant16 int32")
Sweep("GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL", "float quant8 quant16 int32", most=100)
