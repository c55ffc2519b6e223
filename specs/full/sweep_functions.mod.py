# Functions of one element.

Sweep("EXP LOG SQRT RSQRT RECIPROCAL SIN COS ERF HARD_SWISH", "float quant8 quant16")
