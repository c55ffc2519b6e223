"""The `command` backend: a program of the user's gets each job as a model file and its inputs."""

from harness.backends.command.backend import CommandBackend

__all__ = ["CommandBackend"]
