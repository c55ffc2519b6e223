"""Gets a new device to its first result: what it is, what it still needs, and its entries."""
