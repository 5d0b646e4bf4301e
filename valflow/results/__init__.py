"""The plain records that pass between valflow's parts. They hold no estimator."""
