"""The NNAPI dialect: its numbers, its feature levels, and what it allows of each operation."""
