# Blocks of transformers.

BLOCKS = """attention spelt_normalization spelt_softmax feed_forward normalised_residual"""

for types in ["float", "quant8", "quant16"]:
    Blocks(BLOCKS, types)
