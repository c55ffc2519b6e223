"""Seeded, valid random operations and graphs, for `harness fuzz` and for the tests."""
