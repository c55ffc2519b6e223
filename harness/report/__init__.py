"""Shows a run folder in the terminal, as HTML and as JUnit XML."""
