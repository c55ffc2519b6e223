# Operations whose results come from a hash or a random stream.

DENSE, SPARSE = 2, 3

seeds, items = Random([4, 7], constant=True), Random([5, 3], -9000, 9000, to="TENSOR_INT32")
# A relaxed device could round the seeds, and would then hash other bytes.
Check("lsh_dense", "float32 float16", Op("LSH_PROJECTION", seeds, items, Random([5], 0.25, 2), DENSE))
Check("lsh_sparse", "float32 float16", Op("LSH_PROJECTION", seeds, items, None, SPARSE))

# A frequency's standard deviation is at most 0.5 / sqrt(2048), so the tolerance is over six of them.
drawn = Op("RANDOM_MULTINOMIAL", Shuffled([3, 5], -2, 2, axis=1), 2048, [37, 1009])
Check("multinomial", "float", drawn, multinomial_tolerance=0.07)
