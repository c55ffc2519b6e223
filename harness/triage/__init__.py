"""Finding failures with random graphs, and shrinking a failure to its core."""
