"""One dataset's study: its plan, the five steps, and their logging."""
