"""From paths to cases: sources, selection, export and download."""
