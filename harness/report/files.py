"""The reports that a run folder holds."""

from pathlib import Path

from harness.report.html import html_parts
from harness.report.junit import junit_parts
from harness.report.markdown import render_markdown
from harness.report.spreadsheet import csv_parts
from harness.report.summary import Summary
from harness.report.support_files import support_csv, support_markdown
from harness.results.folder import CSV, HTML, JUNIT, MARKDOWN, SUPPORT_CSV, SUPPORT_MARKDOWN, RunFolder


def write_reports(folder: RunFolder, history: Path | None = None, flat: bool = False) -> Summary:
    """`flat` is as for `Summary.read`."""
    summary = Summary.read(folder, history, flat)
    folder.write(JUNIT, junit_parts(summary))
    folder.write(MARKDOWN, render_markdown(summary))
    folder.write(CSV, csv_parts(summary))
    folder.write(SUPPORT_CSV, support_csv(summary))
    folder.write(SUPPORT_MARKDOWN, support_markdown(summary))
    folder.write(HTML, html_parts(summary, folder))
    return summary
