# Operations that cut and pad.

for types in ["float int32", "quant8 quant16"]:
    Sweep("STRIDED_SLICE PAD", types)

Sweep("SLICE PAD_V2 MIRROR_PAD DYNAMIC_UPDATE_SLICE", "float quant8 quant16 int32")
