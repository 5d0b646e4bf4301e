"""The HTML report, and a study as a notebook shows it."""
