"""A file or a DataFrame to a table of untyped columns. One format a file."""
