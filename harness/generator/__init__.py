"""Seeded, valid operations and graphs, drawn from classes of their parameters.

A sweep picks the classes so that every pair meets. `harness fuzz` and the tests pick them at random.
"""
