# Operations that copy elements to new places, or change a shape. No two extents of a tensor are alike.

INT32 = "TENSOR_INT32"
REAL, ANY = "float quant8", "float quant8 int32"
x, y = Random([2, 3, 5, 7]), Random([3, 1, 5, 1])

Check("reshape", ANY, Op("RESHAPE", x, [7, -1, 3]))
Check("squeeze", REAL, Op("SQUEEZE", y, [-1]))
Check("expand_dims", ANY, Op("EXPAND_DIMS", Random([3, 5]), -2))
Check("transpose", REAL, Op("TRANSPOSE", x, [2, 0, 3, 1]))
Check("transpose_matrix", REAL, Op("TRANSPOSE", Random([17, 33]), [1, 0]), repeat="")
Check("reverse", ANY, Op("REVERSE", x, [2]))
Check("tile", ANY, Op("TILE", y, [1, 2, 3, 5]))
Check("channel_shuffle", REAL, Op("CHANNEL_SHUFFLE", Random([2, 4, 15]), 3, -1))
Check("channel_shuffle_axis", "float32 int8", Op("CHANNEL_SHUFFLE", Random([2, 6, 5]), 2, 1), repeat="")
Check("split", ANY, Op("SPLIT", Random([2, 15, 7]), 1, 3, outputs=3))
Check("pack", ANY, Op("PACK", 1, *(Random([2, 5]) for _ in range(3))))
Check("rank", ANY + " bool", Op("RANK", x), repeat="")

Check("slice", ANY, Op("SLICE", x, [1, 0, 2, 1], [1, 2, 3, 5]))
# begin, end and strides, then masks for begin, end and dropped axes
Check("strided_slice", REAL, Op("STRIDED_SLICE", x, [0, 2, 1, -1], [2, 0, 5, 0], [1, -1, 2, -3], 0, 0, 0))
masked = Op("STRIDED_SLICE", x, [1, 1, 3, 2], [2, 2, 4, 3], [1, 1, 1, 2], 0b0100, 0b1000, 0b0010)
Check("strided_slice_masked", REAL, masked, repeat="")

for word, scalar in [("float32", "FLOAT32"), ("float16", "FLOAT16"), ("int32", "INT32")]:
    Check("fill", word, Op("FILL", [2, 3, 5], Random([1], -900, 900, to=scalar)))

parts = [Random([2, 3, channels]) for channels in (1, 17, 3)]
Check("concatenation", REAL, Op("CONCATENATION", *parts, 2, within=(-3, 5)))
# Each part has a quantisation of its own, and the last reaches beyond the output's range.
parts = [Random([3, rows, 9, 17], *span) for rows, span in [(2, (-3, 1)), (1, (-1, 2.5)), (2, (-5, 7))]]
Check("concatenation_rescaled", "quant8", Op("CONCATENATION", *parts, 1, within=(-3.5, 4.5)), repeat="")

BORDERS = [[0, 1], [2, 0], [1, 3], [0, 2]]
Check("pad", REAL, Op("PAD", x, BORDERS))
Check("pad_v2", "float", Op("PAD_V2", x, BORDERS, -1.625))
Check("pad_v2", "quant8", Op("PAD_V2", x, BORDERS, 77))
for name, mode in [("reflect", 0), ("symmetric", 1)]:
    Check(f"mirror_pad_{name}", ANY, Op("MIRROR_PAD", Random([3, 5]), [[2, 1], [0, 4]], mode))

Check("depth_to_space", REAL, Op("DEPTH_TO_SPACE", Random([2, 3, 5, 12]), 2, LAYOUT))
Check("space_to_depth", REAL, Op("SPACE_TO_DEPTH", Random([2, 6, 9, 5]), 3, LAYOUT))
Check("batch_to_space", REAL, Op("BATCH_TO_SPACE_ND", Random([12, 2, 4, 5]), [2, 3], LAYOUT))
Check("space_to_batch", REAL, Op("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 2], [3, 1]], LAYOUT))

Check("gather", ANY, Op("GATHER", x, 2, Random([4], 0, 4, to=INT32)))
Check("gather_matrix", "float32 int8", Op("GATHER", Random([7, 5]), 0, [[6, 0, 3], [3, 1, 5]]), repeat="")
Check("embedding_lookup", ANY, Op("EMBEDDING_LOOKUP", Random([6], 0, 8, to=INT32), Random([9, 2, 5])))

KEYS = [-700, -2, 0, 13, 90_001]
hits, misses = Values([13, -700, 90_001, 0], to=INT32), Values([13, 14, -701, -2, 100_000], to=INT32)
Check("hashtable_lookup", "float32 int32", Op("HASHTABLE_LOOKUP", misses, KEYS, Random([5, 3]), outputs=2))
# What a quantised miss gives is in dispute, so there is none.
Check("hashtable_lookup", "uint8", Op("HASHTABLE_LOOKUP", hits, KEYS, Random([5, 3]), outputs=2))
