# Other functions of two tensors.

Sweep("MAXIMUM MINIMUM", "float quant8 quant16 int32")
Sweep("POW PRELU", "float quant8 quant16")
