# Blocks of convolutional networks.

BLOCKS = """residual inverted_residual squeeze_and_excite upsample_and_concatenate branches split_and_shuffle
folded_normalization padded_window atrous pixel_shuffle classifier detection_head channels_first"""

for types in ["float", "quant8 int8_per_channel", "quant16"]:
    Blocks(BLOCKS, types)
