"""Counts the cases that meet the conditions under which real drivers and kernel libraries went wrong."""
