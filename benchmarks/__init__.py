"""The harness, measured beside its peers: `python -m benchmarks`."""
