# A few of each block of real networks, and the pairs that optimisers fuse most.

TYPES = "float32 int8 float16 uint8"

Blocks(
    """residual inverted_residual squeeze_and_excite upsample_and_concatenate branches split_and_shuffle
    folded_normalization padded_window atrous pixel_shuffle classifier detection_head channels_first
    attention spelt_normalization spelt_softmax feed_forward normalised_residual
    diamond shared_constant folded_constants broadcast_reduction repeated""",
    TYPES,
    most=9,
)
Blocks("spare_lanes", "float")
Blocks("boundary", "quant8", most=9)

Wiring(
    "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED MAX_POOL_2D ADD MUL TRANSPOSE RESHAPE PAD CONCATENATION MEAN",
    """CONV_2D FULLY_CONNECTED BATCH_MATMUL AVERAGE_POOL_2D RELU RELU6 ADD MUL MEAN SOFTMAX RESHAPE
    CONCATENATION""",
    TYPES,
)
