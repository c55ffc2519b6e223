# Operations that reshape, join and reorder.

for types in ["float int32", "quant8 quant16"]:
    Sweep("CONCATENATION TRANSPOSE", types)

Sweep("RESHAPE SQUEEZE EXPAND_DIMS PACK SPLIT TILE REVERSE BROADCAST_TO", "float quant8 quant16 int32")
