"""States the condition under which an operation fails, from a device's passes and failures.

`measuring` records a case's facts, `classes` names them, `rules` finds what separates two sets of cases,
`searching` words that for one operation, and `stating` does so for a run's results.
"""
