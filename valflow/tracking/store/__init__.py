"""Finds and opens a tracking store, and reads studies back."""
