# Truth values.

Sweep("SELECT", "float quant8 quant16 int32")
Sweep("LOGICAL_AND LOGICAL_OR LOGICAL_NOT REDUCE_ALL REDUCE_ANY", "bool")
