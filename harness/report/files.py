"""The reports that a run folder holds."""

from pathlib import Path

from harness.report.html import render_html
from harness.report.junit import render_junit
from harness.report.markdown import render_markdown
from harness.report.spreadsheet import render_csv
from harness.report.summary import Summary
from harness.results.folder import CSV, HTML, JUNIT, MARKDOWN, RunFolder


def write_reports(folder: RunFolder, history: Path | None = None) -> Summary:
    summary = Summary.read(folder, history)
    folder.write(JUNIT, render_junit(summary))
    folder.write(MARKDOWN, render_markdown(summary))
    folder.write(CSV, render_csv(summary))
    folder.write(HTML, render_html(summary, folder))
    return summary
