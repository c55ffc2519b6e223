# The stages of an object detector. No two scores tie, none is near a threshold, and two boxes either
# nearly coincide or do not touch. Corners stay away from 0, where a difference would lose its precision.

import numpy as np

PIXELS, ANCHORS = ("TENSOR_QUANT16_ASYMM", 0.125, 0), ("TENSOR_QUANT16_SYMM", 0.125, 0)
HARD, LINEAR, GAUSSIAN = range(3)

# x1, y1, x2, y2. The first two overlap, and so do the next two.
BOXES = np.array(
    [[8, 9, 18, 15], [9, 9, 19, 15], [22, 8, 28, 20], [22, 9, 28, 21], [8, 24, 13, 31], [16, 25, 30, 29]]
)

boxes, sizes = Values(BOXES, quantized=PIXELS), Values([[30, 27], [28, 40]], quantized=PIXELS)
refined = Op("AXIS_ALIGNED_BBOX_TRANSFORM", boxes, Random([6, 8], -0.2, 0.3), [0, 0, 0, 1, 1, 1], sizes)
Check("bbox_transform", "float quant8", refined)


def suppress(limit, kernel):
    """Two classes besides the background. The scores are multiples of 0.05."""
    scores, each_class = (
        Shuffled([6, 3], 0.1, 0.95, within=(-0.2, 1)),
        Values(np.tile(BOXES, 3), quantized=PIXELS),
    )
    return Op(
        "BOX_WITH_NMS_LIMIT", scores, each_class, [0] * 6, 0.225, limit, kernel, 0.4, 0.5, 0.01, outputs=4
    )


Check("nms", "float uint8", suppress(4, HARD))
Check("nms_unlimited", "float uint8", suppress(-1, HARD), repeat="")
Check("nms_linear", "float32", suppress(-1, LINEAR), repeat="")
Check("nms_gaussian", "float32", suppress(-1, GAUSSIAN), repeat="")

# At each of 2x3 places there are three anchors, of which the first two overlap.
anchors = Values([[8, 8, 16, 14], [8, 8, 16, 15], [19, 9, 23, 15]], quantized=ANCHORS)
inputs = Shuffled([2, 2, 3, 3], 0.1, 0.9, within=(-0.2, 1)), Random([2, 2, 3, 12], -0.04, 0.06), anchors
sizes = Values([[26, 80], [40, 61]], quantized=PIXELS)
# strides, the most boxes before and after suppression, the IoU threshold and the least size
proposals = Op("GENERATE_PROPOSALS", *inputs, sizes, 12.0, 20.0, 14, 5, 0.3, 1.0, LAYOUT, outputs=3)
Check("proposals", "float quant8", proposals)

# These anchors are a centre and a size, with y first.
centred = np.hstack([(BOXES[:, 1::-1] + BOXES[:, :1:-1]) / 2, BOXES[:, :1:-1] - BOXES[:, 1::-1]]) / 32
for name, regular in [("fast", False), ("regular", True)]:
    inputs = Shuffled([1, 6, 3], 0.1, 0.95), Random([1, 6, 4], -0.2, 0.3), Values(centred)
    # The deltas' scales, the kind of suppression, three limits, and the score and IoU thresholds.
    options = 10.0, 8.0, 5.0, 4.0, regular, 3, 1, 2, 0.125, 0.4, False
    Check(f"postprocessing_{name}", "float", Op("DETECTION_POSTPROCESSING", *inputs, *options, outputs=4))

# Each of three keypoints has one smooth peak, a little off the centre of a pixel.
y, x = np.mgrid[:5, :5]
peaks = [(1.25, 2.75, 3), (3.125, 1.25, 1), (2.25, 1.875, 2)]
heat = np.stack([top - ((y - row) ** 2 + (x - column) ** 2) / 2 for row, column, top in peaks], -1).clip(-1)
inputs = Values([heat, heat[::-1, :, ::-1]]), Values(BOXES[1:3], jitter=1, quantized=PIXELS)
Check("keypoints", "float uint8", Op("HEATMAP_MAX_KEYPOINT", *inputs, LAYOUT, outputs=2, within=(-1, 2.5)))
