"""A job as a model file, for a backend whose target reads files."""

from harness.errors import ConfigError, suggest
from harness.formats.registry import FORMATS, ExportedModel
from harness.ir import Job


def export_model(job: Job, format: str) -> ExportedModel:
    """Every type stays as the job has it. Raises `Unwritable` for a job that the format cannot hold."""
    exporters = {each.name: each.export for each in FORMATS if each.export}
    if format not in exporters:
        raise ConfigError(f'there is no format "{format}"{suggest(format, exporters)}')
    return exporters[format](job)
