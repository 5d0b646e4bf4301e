"""Roles and a strategy in, row positions out. One strategy a file."""
