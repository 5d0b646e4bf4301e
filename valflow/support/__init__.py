"""Plumbing that several parts share, and the user's own code."""
