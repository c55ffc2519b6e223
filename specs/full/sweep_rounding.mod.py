# Signs, whole numbers and conversions.

Sweep("ABS NEG SIGN", "float quant8 quant16 int32")
Sweep("FLOOR CEIL ROUND QUANTIZE", "float quant8 quant16")
Sweep("DEQUANTIZE", "quant8 quant16")
