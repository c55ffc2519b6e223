"""The cache of expanded cases, and the watch on a spec that says when an entry still holds."""
