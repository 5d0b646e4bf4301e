"""Gives each column its type."""
