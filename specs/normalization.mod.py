# Operations that scale each element by a statistic of its neighbours.

MANY = [3, 9, 11, 5]  # enough outputs to show a bias

Check("softmax", "float quant8", Op("SOFTMAX", Random(MANY, -2, 1.5), 1.0))
Check("softmax_axis", "float quant8", Op("SOFTMAX", Random([2, 17, 3], -3, 2), 0.75, 1), repeat="")
# A probability of 1 is a step beyond the quantised output's range. A naive exponential overflows here.
Check("softmax_certain", "float quant8", Op("SOFTMAX", Shuffled([7, 5], 20, 100, axis=1), 1.0), repeat="")

Check("log_softmax", "float", Op("LOG_SOFTMAX", Random([2, 3, 7], -2, 1.5), 1.0, -1))
Check("log_softmax_axis", "float", Op("LOG_SOFTMAX", Random([2, 5, 3, 2], -2, 1.5), 0.5, 1), repeat="")

Check("l2", "float quant8", Op("L2_NORMALIZATION", Random(MANY)))
Check("l2_axis", "float quant8", Op("L2_NORMALIZATION", Random([2, 17, 3]), -2), repeat="")
# A lone channel gives ±1, and 1 is a step beyond the quantised output's range.
Check("l2_lone", "float32 quant8", Op("L2_NORMALIZATION", Shuffled([4, 1], -3, 5)), repeat="")
# The squares sum to more than 24 bits hold.
Check("l2_deep", "float32 quant8", Op("L2_NORMALIZATION", Random([2, 321], 28, 31, 1)), repeat="")

LRN = "LOCAL_RESPONSE_NORMALIZATION"  # radius, bias, alpha, beta
Check("local_response", "float", Op(LRN, Random([2, 3, 2, 17]), 2, 1.5, 0.25, 0.75))
Check("local_response_axis", "float", Op(LRN, Random([2, 7, 3]), 3, 2.0, 0.125, 0.5, 1), repeat="")

# gamma, beta, epsilon
x = Shuffled([2, 2, 4, 5], -2, 2, axis=2)
Check("instance", "float", Op("INSTANCE_NORMALIZATION", x, 0.75, -0.25, 0.125, LAYOUT))
