"""What the final model needs in order to predict.

This folder's source ships inside every model, under another package name. So it imports nothing
else of valflow, and its own modules only relatively.
"""
