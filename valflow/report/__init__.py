"""Results as tables, terminal output and HTML. Nothing here needs an estimator."""
