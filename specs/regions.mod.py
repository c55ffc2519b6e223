# ROI_ALIGN and ROI_POOLING. A box is x1, y1, x2, y2 in the original image; other pairs are height and width.

PIXELS = ("TENSOR_QUANT16_ASYMM", 0.125, 0)
STRIDES = 2.0, 4.0  # pixels of the original image in one of the feature map


def boxes(*on_feature_map):
    return Values([[4 * x1, 2 * y1, 4 * x2, 2 * y2] for x1, y1, x2, y2 in on_feature_map], quantized=PIXELS)


def align(x, regions, images, bins, samples, layout=False, **options):
    return Op("ROI_ALIGN", x, regions, images, *bins, *STRIDES, *samples, layout, **options)


between = boxes((0.5, 1, 6.5, 5), (2.25, 0.5, 5.25, 2.5), (1, 2, 4, 6))
Check("align", "float", align(Random([2, 7, 9, 5], -1, 1.5), between, [0, 1, 1], (2, 3), (2, 1), LAYOUT))

# AOSP's runtime rounds quantised weights to 255ths, so these samples lie on whole pixels.
whole = boxes((0, 0, 18, 8), (1, 2, 19, 10), (2, 1, 20, 9), (0, 3, 18, 11))
x = Random([2, 12, 21, 65])
Check("align", "quant8", align(x, whole, [0, 0, 1, 1], (2, 3), (2, 3), within=(-1.5, 3)))
x = Random([1, 5, 13, 3])
Check(
    "align_small",
    "quant8",
    align(x, boxes((0, 0, 12, 4)), [0], (2, 3), (1, 2), LAYOUT, within=(-1, 2)),
    repeat="",
)
# 169 weighted samples near the top of their range sum to more than 24 bits hold.
x = Random([1, 27, 27, 3], 28, 31, 1)
Check(
    "align_deep", "quant8", align(x, boxes((0, 0, 26, 26)), [0], (1, 1), (13, 13), within=(0, 40)), repeat=""
)

# A pooled region includes its last pixel, and these divide evenly into bins.
even = boxes((0, 0, 5, 3), (3, 1, 8, 6), (2, 4, 4, 5))
Check(
    "pooling",
    "float quant8",
    Op("ROI_POOLING", Random([2, 7, 9, 5]), even, [0, 1, 1], 2, 3, *STRIDES, LAYOUT),
)
