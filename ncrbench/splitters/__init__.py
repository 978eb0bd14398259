"""The ways to divide a dataset into folds."""
