"""Turns a model into cases: importers give its layers, and this package the values that pass through them."""
