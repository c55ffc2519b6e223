# Operations that collapse an axis, or run along it.

Sweep("REDUCE_SUM REDUCE_MAX REDUCE_MIN CUMSUM ARGMAX ARGMIN", "float quant8 quant16 int32")
Sweep("REDUCE_PROD", "float quant8 quant16")
