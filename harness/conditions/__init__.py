"""States the condition under which an operation fails, from a device's passes and failures.

`measuring` records a case's facts, `classes` names them, `rules` finds what separates two sets of cases,
and `stating` words that for a run's results.
"""
