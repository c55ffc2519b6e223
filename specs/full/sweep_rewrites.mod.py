# Graphs that optimisers rewrite.

BLOCKS = """diamond shared_constant folded_constants broadcast_reduction spare_lanes repeated"""

for types in ["float", "quant8", "quant16"]:
    Blocks(BLOCKS, types)

Blocks("boundary", "quant8 quant16")
