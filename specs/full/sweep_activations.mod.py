# The functions that follow a layer.

Sweep("RELU RELU1 RELU6 LEAKY_RELU ELU SOFTPLUS HARD_SIGMOID", "float quant8 quant16")
