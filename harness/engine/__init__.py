"""Loads specs and runs their cases on devices, in parallel and in isolation."""
