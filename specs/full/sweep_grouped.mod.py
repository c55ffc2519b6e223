# Grouped convolutions, and weights that are narrower than their data.

Sweep("GROUPED_CONV_2D", "float quant8 per_channel quant16")
Sweep("CONV_2D FULLY_CONNECTED", "float32_w8 float32_w4 int8_w4 uint8_w4 uint16_w4 int16_w4")
