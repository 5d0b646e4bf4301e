"""Settings in, candidates out; and how one is fitted."""
