"""The reports that a run folder holds."""

from harness.report.html import render_html
from harness.report.junit import render_junit
from harness.report.summary import Summary
from harness.results.folder import HTML, JUNIT, RunFolder


def write_reports(folder: RunFolder) -> Summary:
    summary = Summary.read(folder)
    folder.write(JUNIT, render_junit(summary))
    folder.write(HTML, render_html(summary))
    return summary
