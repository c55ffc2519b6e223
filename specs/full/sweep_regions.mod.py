# Operations that are drawn whole: regions of interest, casts, recurrent cells, detection and control flow.
# The quantised LSTMs are left out: their 16-bit state follows the rounding, and has no derived bound.

Sweep("ROI_ALIGN ROI_POOLING", "float quant8")
Sweep("CAST", "float uint8 int32")
Sweep("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_LSTM", "float")
Sweep("RNN UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN SVDF", "float", most=50)
Sweep("AXIS_ALIGNED_BBOX_TRANSFORM HEATMAP_MAX_KEYPOINT", "float quant8")
Sweep("BOX_WITH_NMS_LIMIT GENERATE_PROPOSALS", "float quant8")
Sweep("DETECTION_POSTPROCESSING", "float")
Sweep("IF WHILE", "float quant8 int32", most=20)
