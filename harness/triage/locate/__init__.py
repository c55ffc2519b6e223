"""Finds the first operation of a model that a device gets wrong. `docs/models.md` describes the method."""
