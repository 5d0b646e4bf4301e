"""What a worker runs: one pipeline spec, fitted on training rows."""
