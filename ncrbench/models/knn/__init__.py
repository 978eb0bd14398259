"""Surprise's four KNNs, which share one neighbour search."""
