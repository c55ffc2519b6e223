"""The part of the language whose data is seeded and whose expected values come from the reference.

A spec writes `data` into the `expressions`, in real numbers. For each form that a check asks for,
the `builder` gives every operand a type, and `cases` runs the graph.
`sweeps` leave all that to the generator.
"""
