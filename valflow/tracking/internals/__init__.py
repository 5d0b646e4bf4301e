"""All that leans on MLflow's tables or its UI's state, which MLflow does not promise to keep."""
