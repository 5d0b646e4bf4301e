"""The commands that are more than a call into another part."""
