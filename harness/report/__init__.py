"""Shows a run folder in the terminal, and as HTML, JUnit XML, Markdown and CSV."""
