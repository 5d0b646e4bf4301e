"""Runs fits: pure tasks, here or on a cluster, with a cache of their results."""
